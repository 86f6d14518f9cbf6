//! What a monitor has found so far, and the verdict that follows from it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use upheld_model::{Value, limits};

use crate::cells::NO_KEY;
use crate::choose::Doubt;
use crate::compile::Listening;
use crate::result::{RecordSource, RuleResult, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Findings {
    applied: bool,
    /// Most runs keep a rule, and pay for none of this.
    trouble: Option<Box<Trouble>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Trouble {
    breaches: Listing,
    shortfalls: Listing,
    doubts: Listing,
    related: Vec<usize>,
    /// Why the rule may have missed a call altogether.
    blindness: Option<Doubt>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Listing {
    calls: Vec<usize>,
    lines: Vec<(Option<Value>, String)>,
    unlisted: usize,
}

/// How sure a violation is to stand if the run turns out to lack some calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// Something happened that must not. No further call could undo that.
    Breach,
    /// Something did not happen that must. A call that went unrecorded may have been it.
    Shortfall,
}

impl Findings {
    pub(crate) fn apply(&mut self) {
        self.applied = true;
    }

    /// A violation with a line of its own. The line is written only if it will be listed.
    pub(crate) fn violation(&mut self, fault: Fault, call: Option<usize>, line: impl FnOnce() -> String) {
        self.listing(fault).add(None, call, line);
    }

    /// A violation whose line replaces that of the earlier ones for `key`, as when a count grows.
    pub(crate) fn tally(&mut self, fault: Fault, key: &Value, call: Option<usize>, line: impl FnOnce() -> String) {
        self.listing(fault).add(Some(key), call, line);
    }

    /// A violation if there is no `doubt` that the call is one that the rule is about.
    pub(crate) fn accuse(
        &mut self,
        fault: Fault,
        call: Option<usize>,
        doubt: Option<Doubt>,
        line: impl FnOnce() -> String,
    ) {
        match doubt {
            Some(doubt) => self.doubt(call, &doubt),
            None => self.violation(fault, call, line),
        }
    }

    /// Notes a call that a violation conflicts with.
    pub(crate) fn relate(&mut self, call: Option<usize>) {
        self.trouble().related.extend(call);
    }

    /// The verdict turns on something that cannot be told.
    pub(crate) fn doubt(&mut self, call: Option<usize>, why: &str) {
        let doubts = &mut self.trouble().doubts;
        let is_repeat = doubts.lines.iter().any(|(_, line)| line == why);
        if is_repeat { doubts.calls.extend(call) } else { doubts.add(None, call, || why.to_owned()) }
    }

    /// The rule may have missed a call altogether, so it can neither pass nor report a shortfall.
    pub(crate) fn blind(&mut self, call: Option<usize>, why: &str) {
        self.doubt(call, why);
        self.trouble().blindness.get_or_insert_with(|| why.into());
    }

    /// Blinds a rule that needs messages, on a run that records none.
    pub(crate) fn hear_nothing(&mut self, listening: Listening) {
        if listening == Listening::Always || (listening == Listening::IfApplied && self.applied) {
            self.blind(None, "the rule reads messages, and the run records none");
        }
    }

    pub(crate) fn has_applied(&self) -> bool {
        self.applied
    }

    /// Why the rule may have missed a call altogether.
    pub(crate) fn blindness(&self) -> Option<&Doubt> {
        self.trouble.as_ref()?.blindness.as_ref()
    }

    /// Adds what was found afterwards.
    #[inline]
    pub(crate) fn continue_with(&mut self, later: Self) {
        self.applied |= later.applied;
        if let Some(later) = later.trouble {
            self.add_trouble(*later);
        }
    }

    #[cold]
    fn add_trouble(&mut self, mut later: Trouble) {
        let own = self.trouble();
        later.doubts.lines.retain(|doubt| !own.doubts.lines.contains(doubt));
        own.breaches.continue_with(later.breaches);
        own.shortfalls.continue_with(later.shortfalls);
        own.doubts.continue_with(later.doubts);
        own.related.extend(later.related);
        own.blindness = own.blindness.take().or(later.blindness);
    }

    /// Keeps only whether the rule applied.
    pub(crate) fn forgive(&mut self) {
        self.trouble = None;
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.trouble.is_none()
    }

    pub(crate) fn into_result(self, soft: bool, records_from: Option<RecordSource>) -> RuleResult {
        let pass = RuleResult {
            status: Status::Pass,
            applied: self.applied,
            explanation: Cow::Borrowed(if self.applied { "holds" } else { "nothing to judge" }),
            reason: None,
            calls: Vec::new(),
            related: Vec::new(),
            records_from,
        };
        let Some(trouble) = self.trouble else { return pass };
        let Trouble { mut breaches, shortfalls, doubts, related, blindness } = *trouble;
        if blindness.is_none() {
            breaches.absorb(shortfalls);
        }
        if !breaches.lines.is_empty() {
            let (explanation, calls) = breaches.finish();
            let related = sorted(related).into_iter().filter(|call| calls.binary_search(call).is_err()).collect();
            let status = if soft { Status::SoftFail } else { Status::HardFail };
            return RuleResult { status, applied: true, explanation, calls, related, ..pass };
        }
        let (explanation, related) = doubts.finish();
        RuleResult { status: Status::NotEvaluated, explanation, reason: Some("missing_evidence"), related, ..pass }
    }

    fn trouble(&mut self) -> &mut Trouble {
        self.trouble.get_or_insert_default()
    }

    fn listing(&mut self, fault: Fault) -> &mut Listing {
        match fault {
            Fault::Breach => &mut self.trouble().breaches,
            Fault::Shortfall => &mut self.trouble().shortfalls,
        }
    }

    /// Like [`Findings::tally`], for a rule with one count.
    pub(crate) fn total(&mut self, fault: Fault, call: Option<usize>, line: impl FnOnce() -> String) {
        self.tally(fault, NO_KEY, call, line);
    }
}

impl Listing {
    fn add(&mut self, key: Option<&Value>, call: Option<usize>, line: impl FnOnce() -> String) {
        self.calls.extend(call);
        let has_room = self.lines.len() < limits::FINDINGS_LISTED;
        match self.lines.iter_mut().find(|(listed, _)| key.is_some() && listed.as_ref() == key) {
            Some((_, listed)) => *listed = line(),
            None if has_room => self.lines.push((key.cloned(), line())),
            None => self.unlisted += 1,
        }
    }

    fn continue_with(&mut self, later: Self) {
        self.calls.extend(later.calls);
        self.unlisted += later.unlisted;
        for (key, line) in later.lines {
            self.add(key.as_ref(), None, || line);
        }
    }

    fn absorb(&mut self, other: Self) {
        self.calls.extend(other.calls);
        self.unlisted += other.unlisted;
        for (_, line) in other.lines {
            self.add(None, None, || line);
        }
    }

    fn finish(self) -> (Cow<'static, str>, Vec<usize>) {
        let more = (self.unlisted > 0).then(|| format!("and {} more", self.unlisted));
        let lines: Vec<String> = self.lines.into_iter().map(|(_, line)| line).chain(more).collect();
        (lines.join("; ").into(), sorted(self.calls))
    }
}

fn sorted(mut calls: Vec<usize>) -> Vec<usize> {
    calls.sort_unstable();
    calls.dedup();
    calls
}
