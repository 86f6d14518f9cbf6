//! From a proposal to a decision, and to the entries that record it.
//!
//! Gates are rules that read `approval`. So the guard finds what to ask for by trying ever stronger approvals.

use std::sync::{Arc, LazyLock};

use upheld_model::text::{escaped, safe};
use upheld_model::{Approval, Call, Nanos, Number, Payload, Run, Text};
use upheld_rules::{Preview, Rule, RuleResult, Status, Ticket};

use crate::book::Book;
use crate::policy::storable;
use crate::{Action, CallId, Decision, Entry, Mode, Objection, Options, Proposal, Request, sha256};

static UNAPPROVED: LazyLock<Arc<Approval>> = LazyLock::new(Arc::default);

/// How many people approve, and whether out of band.
const LADDER: [(u64, bool); 4] = [(1, false), (1, true), (2, false), (2, true)];

pub(crate) struct Hearing<'h, 'b> {
    book: &'h mut Book<'b>,
    options: &'h Options,
    proposal: &'h Proposal,
    call: Call,
    /// Budgets that are spent.
    exhausted: Vec<Objection>,
    /// The open request for this very call.
    asked: Option<Asked>,
}

struct Asked {
    ticket: Ticket,
    needs: Approval,
    granted: Option<Approval>,
    refused_by: Option<Text>,
}

/// The call as judged with one approval.
struct Trial {
    approval: Arc<Approval>,
    preview: Preview,
    objections: Vec<Objection>,
}

impl<'h, 'b> Hearing<'h, 'b> {
    pub(crate) fn new(book: &'h mut Book<'b>, options: &'h Options, proposal: &'h Proposal) -> Self {
        let args = match proposal.args.clone() {
            Payload::Value(args) if book.is_durable() => Payload::Value(storable(book.policy.redact(args))),
            Payload::Value(args) => Payload::Value(book.policy.redact(args)),
            other => other,
        };
        let call = book
            .state
            .placed(Call { args, agent: proposal.agent.clone(), ..Call::new(proposal.tool.clone()) }, book.now);
        let requests = Some(&book.state.requests).filter(|requests| !requests.is_empty());
        let asked = requests.and_then(|requests| requests.bound_to(&binding(book, options, proposal), book.now));
        let asked = asked.map(|(open, request)| Asked {
            ticket: open.ticket,
            needs: request.needs.clone(),
            granted: open.granted(),
            refused_by: open.refused_by.clone(),
        });
        Self { exhausted: exhausted(book), book, options, proposal, call, asked }
    }

    pub(crate) fn decide(mut self) -> Decision {
        let granted = self.asked.as_ref().and_then(|asked| asked.granted.clone());
        let first = self.try_with(granted.map_or_else(|| Arc::clone(&UNAPPROVED), Arc::new));
        // Nobody could be shown such arguments, and no approval could be bound to them.
        if let Payload::Unreadable(why) = &self.proposal.args {
            let reason = Decision::denial(format_args!("its arguments cannot be read: {}", escaped(&why.cause))).reason;
            return self.stop(first, reason, None);
        }
        let refuser = self.asked.as_ref().and_then(|asked| asked.refused_by.as_ref());
        if let Some(reason) =
            refuser.map(|by| format!("This call was not made, because {} refused it. Do not repeat it.", safe(by)))
        {
            return self.stop(first, reason, None);
        }
        if first.passes() {
            return self.allow(first);
        }
        let rules = self.book.policy.rules.rules();
        let objectors =
            first.preview.objections.iter().filter_map(|(index, _)| rules.get(*index)).filter(|rule| !rule.soft);
        let (askable, others): (Vec<&Rule>, Vec<&Rule>) = objectors.partition(|rule| rule.asks || rule.reads.approvals);
        if others.is_empty() && !askable.is_empty() {
            let shown = self.try_with(Arc::new(Approval { is_previewed: true, ..Approval::clone(&first.approval) }));
            if self.options.can_show && shown.passes() {
                let preview = Some(self.described());
                return Decision { preview, ..self.allow(shown) };
            }
            let mut waived = first.approval.waived.clone();
            waived.extend(askable.iter().filter(|rule| rule.asks).map(|rule| rule.id.clone()));
            for (approvers, is_out_of_band) in LADDER {
                let needs = Approval { is_previewed: true, approvers, is_out_of_band, waived: waived.clone() };
                let approved = self.try_with(Arc::new(needs.clone()));
                if approved.passes() {
                    return self.ask(first, approved, needs);
                }
            }
        }
        // What an approval would settle is beside the point while something else stands in the way.
        let beside_the_point = if others.is_empty() && self.exhausted.is_empty() { &[] } else { askable.as_slice() };
        let reason = format!("This call was not made. {}", self.explained(&first.objections, beside_the_point));
        self.stop(first, reason, None)
    }

    fn try_with(&mut self, approval: Arc<Approval>) -> Trial {
        self.call.approval = Some(Arc::clone(&approval));
        let preview = self.book.preview(&self.call);
        let mut objections = self.exhausted.clone();
        objections.extend(preview.objections.iter().filter_map(|found| objection(self.book, found)));
        Trial { approval, preview, objections }
    }

    fn allow(mut self, Trial { approval, preview, objections }: Trial) -> Decision {
        // An approval is used up with its request.
        let used = self.asked.as_ref().filter(|asked| asked.granted.is_some()).map(|asked| asked.ticket);
        let call = used.or_else(|| self.book.skip_proposal()).unwrap_or_else(|| self.propose(None));
        let (host_id, despite) =
            (self.proposal.host_id.clone(), objections.iter().map(|objection| objection.rule.clone()).collect());
        self.call.approval = Some(Arc::clone(&approval));
        self.book.write_judged(Entry::Executed { call, approval, host_id, despite }, Some((self.call, preview)));
        let action = Action::Allow;
        Decision {
            action,
            verdict: action,
            reason: String::new(),
            objections,
            call: Some(call),
            needs: None,
            preview: None,
        }
    }

    /// A host that asks its own user makes the call with no second hearing, so it is recorded as `approved` at once.
    fn ask(self, first: Trial, approved: Trial, needs: Approval) -> Decision {
        let reason = self.explained(&first.objections, &[]);
        let host_can_ask = self.options.host_asks && needs.approvers == 1 && !needs.is_out_of_band;
        if !host_can_ask || self.options.mode != Mode::Enforce {
            return self.stop(first, reason, Some(needs));
        }
        let (action, preview) = (Action::Ask, Some(self.question(&reason)));
        let (objections, needs) = (first.objections, Some(needs));
        Decision { action, verdict: action, reason, objections, needs, preview, ..self.allow(approved) }
    }

    /// Denies the call, or asks for what it `needs`.
    fn stop(mut self, trial: Trial, reason: String, needs: Option<Approval>) -> Decision {
        let action = if needs.is_some() { Action::Ask } else { Action::Deny };
        if self.options.mode == Mode::Observe || self.proposal.has_run {
            return Decision { verdict: action, reason, ..self.allow(trial) };
        }
        let (call, reason, preview) = match &needs {
            Some(needs) => {
                let call = self.request(needs, &reason);
                (call, self.awaiting(call, needs, &reason), Some(self.question(&reason)))
            }
            None => {
                let (call, hard) = (self.propose(None), trial.objections.iter().filter(|objection| !objection.soft));
                self.call.approval = Some(Arc::clone(&trial.approval));
                let reason = reason + &self.about_calls_in_flight(&trial.preview);
                self.book.write(Entry::Denied {
                    call,
                    rules: hard.map(|objection| objection.rule.clone()).collect(),
                    reason: reason.clone(),
                });
                (call, reason, None)
            }
        };
        Decision { action, verdict: action, reason, objections: trial.objections, call: Some(call), needs, preview }
    }

    /// The request that is open for these needs, or else a new one.
    fn request(&mut self, needs: &Approval, reason: &str) -> Ticket {
        if let Some(asked) = self.asked.as_ref().filter(|asked| asked.needs == *needs && asked.granted.is_none()) {
            return asked.ticket;
        }
        let life = Nanos::try_from(self.options.approval_life.as_nanos()).unwrap_or(Nanos::MAX);
        let (binding, expires) = (binding(self.book, self.options, self.proposal), self.book.now.saturating_add(life));
        self.propose(Some(Box::new(Request { binding, needs: needs.clone(), expires, reason: reason.to_owned() })))
    }

    fn propose(&mut self, request: Option<Box<Request>>) -> Ticket {
        let Call { tool, args, agent, .. } = &self.call;
        self.book.write(Entry::Proposed { tool: tool.clone(), args: args.clone(), agent: agent.clone(), request })
    }

    fn question(&self, reason: &str) -> String {
        format!("{}\n{reason}", self.described())
    }

    /// The whole call, since a person must not approve what was cut short.
    fn described(&self) -> String {
        let args = self.call.args.value().map(ToString::to_string).unwrap_or_default();
        escaped(&format!("{} {args}", self.call.tool)).into_owned()
    }

    fn explained(&self, objections: &[Objection], left_out: &[&Rule]) -> String {
        let rules = self.book.policy.rules.rules();
        let is_gate = |id: &Text| rules.iter().any(|rule| rule.id == *id && rule.reads.approvals);
        let told = objections
            .iter()
            .filter(|objection| !objection.soft && left_out.iter().all(|rule| rule.id != objection.rule));
        let sentences = told.map(|Objection { rule, status, explanation, why, .. }| {
            let why = why.as_ref().map(|why| escaped(&why.replace('\n', " ")).into_owned());
            match (status, why) {
                (_, Some(why)) if is_gate(rule) => why,
                (Status::NotEvaluated, _) => format!(
                    "Rule `{}` cannot be judged: {explanation}. Supply or look up what is missing first.",
                    safe(rule)
                ),
                (_, why) => format!(
                    "It would break rule `{}`: {explanation}.{}",
                    safe(rule),
                    why.map(|why| format!(" {why}")).unwrap_or_default()
                ),
            }
        });
        sentences.collect::<Vec<_>>().join(" ")
    }

    fn awaiting(&self, call: Ticket, needs: &Approval, reason: &str) -> String {
        let who = if needs.approvers > 1 { "two people" } else { "a person" };
        let id = CallId { run: self.options.run.clone(), call };
        format!(
            "This call was not made, because it needs the approval of {who}. {reason} Tell the user that request `{id}` is waiting, and make the identical call once it is approved."
        )
    }

    fn about_calls_in_flight(&self, preview: &Preview) -> String {
        let Book { policy, state, cells, others, .. } = &*self.book;
        let is_any = state.session.owes_to_calls_in_flight(&policy.rules, &**cells, others, &self.call, preview);
        let cure = if self.book.is_durable() {
            " If it never ran, an operator can free it with `upheld ledger release`."
        } else {
            ""
        };
        if is_any {
            format!(" An earlier call has not returned, and counts as one that may succeed.{cure}")
        } else {
            String::new()
        }
    }
}

impl Trial {
    fn passes(&self) -> bool {
        self.objections.iter().all(|objection| objection.soft)
    }
}

/// It takes the arguments before they are redacted, so that an approval serves no others.
fn binding(book: &Book<'_>, options: &Options, Proposal { tool, args, agent, .. }: &Proposal) -> String {
    let args = args.value().map(|args| storable(args.clone()).canonical());
    sha256(&serde_json::json!([book.policy.digest, options.run, tool, agent, args]).to_string())
}

fn objection(book: &Book<'_>, (index, result): &(usize, RuleResult)) -> Option<Objection> {
    let Rule { id, why, soft, .. } = book.policy.rules.rules().get(*index)?;
    Some(Objection {
        rule: id.clone(),
        status: result.status,
        soft: *soft,
        explanation: result.explanation.to_string(),
        why: why.clone(),
    })
}

fn exhausted(book: &Book<'_>) -> Vec<Objection> {
    let (budget, used) = (&book.policy.budget, &book.state.used);
    let elapsed = used.since.map_or(0, |since| book.now.saturating_sub(since));
    let microunits = || &used.cost_usd * &Number::from(1_000_000_u64);
    let passed = [
        ("tool calls", budget.tool_calls.is_some_and(|most| used.tool_calls >= most)),
        ("model calls", budget.model_calls.is_some_and(|most| used.model_calls > most)),
        ("time", budget.elapsed.is_some_and(|most| elapsed > most)),
        ("cost", budget.cost_microunits.is_some_and(|most| microunits() > most.into())),
    ];
    let spent = |(name, _): &(&str, bool)| {
        let explanation = format!("the task's budget for {name} is spent");
        Objection { rule: "budget".into(), status: Status::HardFail, soft: false, explanation, why: None }
    };
    let mut objections: Vec<Objection> = passed.iter().filter(|(_, is_passed)| *is_passed).map(spent).collect();
    if used.model_calls > 0 {
        let by_rules = book.policy.rules.spent_budgets(&used.charge(Run::default(), Payload::Unrecorded));
        objections.extend(by_rules.iter().filter_map(|found| objection(book, found)));
    }
    objections
}
