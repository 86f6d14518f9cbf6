//! Feeds the events of one run to the monitors of a rule set.

use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use upheld_model::{Approval, Call, Event, Gap, Message, Outcome, Role, Run, Value};

use crate::act::{Act, Started, Subject};
use crate::catalogue::Family;
use crate::cells::{Cells, Entry, Memory, NO_KEY};
use crate::choose::Answer;
use crate::compile::{Rule, RuleSet};
use crate::definitions::Definitions;
use crate::findings::Findings;
use crate::monitor::{Monitor, Scene};
use crate::records::{Change, Reading, Resource};
use crate::result::{RecordSource, RuleResult};
use crate::scope::Setting;

/// The findings of every rule on some events of one run.
pub(crate) struct Engine<'r> {
    set: &'r RuleSet,
    /// The folder that the run records.
    folder: Option<&'r str>,
    pub(crate) findings: Vec<Findings>,
    pub(crate) has_messages: bool,
    /// The calls that have not returned, by position, where the events come through [`Engine::feed`].
    open: HashMap<usize, Opened>,
    /// That of the call at hand, if it lets the call break some rules.
    waiver: Option<Arc<Approval>>,
}

/// What was settled at the start of a call, and is needed again at its return.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Opened {
    position: usize,
    started: Started,
    answers: Vec<Answer>,
}

impl<'r> Engine<'r> {
    pub(crate) fn new(set: &'r RuleSet, folder: Option<&'r str>) -> Self {
        let findings = std::iter::repeat_with(Findings::default).take(set.rules.len()).collect();
        Self { set, folder, findings, has_messages: false, open: HashMap::new(), waiver: None }
    }

    /// `order` must grow from one event to the next, and start above 0.
    pub(crate) fn feed(&mut self, cells: &mut dyn Cells, event: Event<'_>, order: u64) {
        let started = Started { order, outcome: Outcome::Succeeded };
        let act = |subject| Act { subject, order, time: event.time(), started, answers: &[] };
        self.waiver = None;
        match event {
            Event::Start(position, call) => {
                let opened =
                    self.open(cells, position, call, order, Some(outcome_of(&self.set.definitions, position, call)));
                self.open.insert(position, opened);
            }
            Event::Return(position, call) => {
                if let Some(opened) = self.open.remove(&position) {
                    self.close(cells, opened, call, order);
                }
            }
            Event::Message(message) => {
                self.has_messages = true;
                let act = act(Subject::Message(message));
                let answers = self.start(cells, act, false);
                self.returned(cells, &Act { answers: &answers, ..act });
                self.remember(cells, message, &act);
            }
            Event::Step(step) => _ = self.start(cells, act(Subject::Step(step)), false),
        }
    }

    /// Feeds the start of a call. With no `outcome` it has not been made, and is supposed to take effect.
    pub(crate) fn open(
        &mut self,
        cells: &mut dyn Cells,
        position: usize,
        call: &Call,
        order: u64,
        outcome: Option<Outcome>,
    ) -> Opened {
        let started = Started { order, outcome: outcome.unwrap_or(Outcome::Succeeded) };
        let act = Act { subject: Subject::Call(position, call), order, time: call.started, started, answers: &[] };
        self.take_waiver(call);
        Opened { position, started, answers: self.start(cells, act, outcome.is_none()) }
    }

    /// Feeds the return of a call.
    pub(crate) fn close(
        &mut self,
        cells: &mut dyn Cells,
        Opened { position, mut started, answers }: Opened,
        call: &Call,
        order: u64,
    ) {
        if started.outcome == Outcome::Pending {
            started.outcome = outcome_of(&self.set.definitions, position, call);
        }
        let (subject, time) = (Subject::Call(position, call), Event::Return(position, call).time());
        self.take_waiver(call);
        self.returned(cells, &Act { subject, order, time, started, answers: &answers });
    }

    fn take_waiver(&mut self, call: &Call) {
        self.waiver = call.approval.as_ref().filter(|approval| !approval.waived.is_empty()).cloned();
        if let Some(approval) = &self.waiver {
            let all = self.set.rules.iter().zip(&mut self.findings);
            all.filter(|(rule, _)| approval.waived.contains(&rule.id)).for_each(|(_, findings)| findings.apply());
        }
    }

    pub(crate) fn end(mut self, cells: &mut dyn Cells, run: &Run) -> Vec<RuleResult> {
        self.waiver = None;
        self.tell(0..self.set.rules.len(), cells, |monitor, scene| monitor.end(run, scene));
        self.mind_gaps(&run.gaps, |_| true);
        for gap in &run.named_gaps {
            let tool = gap.tool.as_deref().unwrap_or_default();
            let is_named =
                |rule: &Rule| rule.watched.patterns().iter().any(|own| own.as_str() != "*" && own.matches(tool));
            self.mind_gaps([gap], is_named);
        }
        if !self.has_messages {
            self.set.rules.iter().zip(&mut self.findings).for_each(|(rule, found)| found.hear_nothing(rule.listening));
        }
        self.set.rules.iter().zip(self.findings).map(|(rule, findings)| result_on_run(rule, findings)).collect()
    }

    /// Blinds those of the `affected` rules that a missing call could change.
    pub(crate) fn mind_gaps<'g>(&mut self, gaps: impl IntoIterator<Item = &'g Gap>, affected: impl Fn(&Rule) -> bool) {
        for gap in gaps {
            for (rule, findings) in self.set.rules.iter().zip(&mut self.findings) {
                let is_watched = |tool: &str| match tool {
                    Gap::USER => rule.watched.patterns().iter().any(|pattern| pattern.as_str() == tool),
                    _ => rule.watched.contains(tool) && !rule.harmless.contains(tool),
                };
                if affected(rule) && gap.tool.as_deref().is_none_or(is_watched) {
                    findings.blind(None, &gap.reason);
                }
            }
        }
    }

    /// Gives the answers of the contract's tests.
    fn start(&mut self, cells: &mut dyn Cells, act: Act<'_>, is_supposed: bool) -> Vec<Answer> {
        self.expire(cells, &act);
        let answers = self.answers(cells, &act, is_supposed);
        let act = &Act { answers: &answers, ..act };
        if let Subject::Call(position, call) = act.subject {
            self.set.near_names.find(&call.tool, |rule, why| {
                self.findings.get_mut(rule).into_iter().for_each(|findings| findings.blind(Some(position), &why));
            });
        }
        // Monitors come before new records, so they see the records as they were before this act.
        for rules in self.set.audiences.of(act.subject) {
            self.tell(rules.iter().copied(), cells, |monitor, scene| monitor.start(act, scene));
        }
        for resource in &self.set.definitions.resources {
            resource.start(act, cells, &mut |change, cells| self.changed(cells, change));
        }
        answers
    }

    fn answers(&self, cells: &dyn Cells, act: &Act<'_>, is_supposed: bool) -> Vec<Answer> {
        let (mut answers, setting) = (Vec::new(), Setting::new(&self.set.definitions, self.folder));
        for (number, test) in self.set.definitions.tests.iter().enumerate() {
            // A call cannot be refused for how it will end.
            if test.is_asked_of(act.subject) && !(is_supposed && test.reads_ending) {
                answers.resize(number, Answer::No);
                answers.push(setting.scope(act, cells).answer(&test.condition));
            }
        }
        answers
    }

    /// Keeps the newest user message that is not empty.
    fn remember(&self, cells: &mut dyn Cells, message: &Message, act: &Act<'_>) {
        if let Some(user) = &self.set.definitions.user
            && message.role == Role::User
            && message.text.as_ref().is_none_or(|text| !text.is_empty())
        {
            user.set(
                cells,
                NO_KEY,
                Entry { value: message.text.clone().map_or(Value::Null, Value::from), mark: act.mark(None) },
            );
        }
    }

    fn returned(&mut self, cells: &mut dyn Cells, act: &Act<'_>) {
        self.expire(cells, act);
        for rules in self.set.audiences.of(act.subject) {
            self.tell(rules.iter().copied(), cells, |monitor, scene| monitor.returned(act, scene));
        }
        for resource in &self.set.definitions.resources {
            resource.returned(act, cells, &mut |change, cells| self.changed(cells, change));
        }
    }

    #[inline]
    fn expire(&mut self, cells: &mut dyn Cells, act: &Act<'_>) {
        let Definitions { resources, tests, .. } = &self.set.definitions;
        // Which messages and steps are read depends on all the rules, so they age only the records that they may touch.
        let is_aged = |resource: &&Resource| {
            let is_read = resource.shelves.reading > Reading::Never;
            match act.subject {
                Subject::Call(..) => true,
                Subject::Message(_) => is_read || resource.from.chooses_messages(),
                Subject::Step(_) => is_read && tests.iter().any(|test| test.is_asked_of(act.subject)),
            }
        };
        for resource in resources.iter().filter(|resource| resource.shelves.has_window()).filter(is_aged) {
            resource.expire(act, cells, &mut |change, cells| self.changed(cells, change));
        }
    }

    fn changed(&mut self, cells: &mut dyn Cells, change: &Change<'_>) {
        let rules = self.set.audiences.of_records.iter().copied();
        self.tell(rules, cells, |monitor, scene| monitor.changed(change, scene));
    }

    #[inline]
    fn tell(
        &mut self,
        rules: impl Iterator<Item = usize>,
        cells: &mut dyn Cells,
        tell: impl Fn(&dyn Monitor, &mut Scene<'_>),
    ) {
        let setting = Setting::new(&self.set.definitions, self.folder);
        for index in rules {
            let (Some(rule), Some(findings)) = (self.set.rules.get(index), self.findings.get_mut(index)) else {
                continue;
            };
            if self.waiver.as_ref().is_some_and(|approval| approval.waived.contains(&rule.id)) {
                tell(&*rule.monitor, &mut Scene { cells, findings: &mut Findings::default(), setting });
            } else {
                tell(&*rule.monitor, &mut Scene { cells, findings, setting });
            }
        }
    }
}

/// A call's outcome, with the contract's `failed_when` and `refused_when` applied.
#[inline]
pub(crate) fn outcome_of(definitions: &Definitions, position: usize, call: &Call) -> Outcome {
    if definitions.outcomes.failed.is_none() && definitions.outcomes.refused.is_none() {
        return call.outcome;
    }
    let started = Started { order: 0, outcome: call.outcome };
    let act = Act { subject: Subject::Call(position, call), order: 0, time: call.started, started, answers: &[] };
    definitions.outcomes.refine(call.outcome, &Setting::new(definitions, None).scope(&act, &Memory::default()))
}

pub(crate) fn result_on_run(rule: &Rule, findings: Findings) -> RuleResult {
    findings.into_result(rule.soft, (rule.statement.kind().family == Family::Effect).then_some(RecordSource::Run))
}
