//! What a rule rests on. Its choice of calls may rest on conditions, those on records, and records on a choice of calls.

use std::collections::BTreeSet;

use upheld_model::{Gap, NamePattern, NameSet, Needs, Role};

use super::Context;
use crate::choose::{Target, patterns_of};
use crate::condition::Condition;
use crate::kept::ResultReads;
use crate::records::{Reading, Take};

#[derive(Debug, Default)]
pub(super) struct Dependencies {
    /// The tools whose calls can change the verdict.
    pub(super) watched: NameSet,
    /// Those of them whose calls cannot break the rule.
    pub(super) harmless: NameSet,
    pub(super) chooses_steps: bool,
    pub(super) listening: Listening,
    pub(super) spans_runs: bool,
    pub(super) reads: Reads,
    tests: BTreeSet<usize>,
    resources: BTreeSet<usize>,
}

/// What a rule reads besides calls, which not every source of calls can supply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    pub user_messages: bool,
    pub assistant_messages: bool,
    pub turns: bool,
    pub approvals: bool,
}

/// When a rule cannot be judged on a run that records no message at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Listening {
    #[default]
    Never,
    /// The calls that it judges are held against messages.
    IfApplied,
    /// It judges messages, or records that are taken from them.
    Always,
}

impl Dependencies {
    /// A call that is harmless in itself may still leave a record that tells against another.
    pub(super) fn settled(mut self) -> Self {
        if !self.resources.is_empty() {
            self.harmless = NameSet::default();
        }
        self
    }
}

/// What one condition reads.
pub(super) struct Appetite {
    needs: Needs,
    reads: Reads,
    reads_ending: bool,
    result_reads: ResultReads,
    resources: Vec<(usize, Reading)>,
}

impl Context {
    pub(super) fn depend_on_targets(&mut self, targets: &[Target], on: &mut Dependencies) {
        on.watched.extend(patterns_of(targets).cloned());
        for target in targets {
            if let Target::Message(role) = target.plain() {
                self.depend_on_messages(*role, on);
            }
            for number in target.tests() {
                let Some(test) = self.definitions.tests.get(number).filter(|_| on.tests.insert(number)) else {
                    continue;
                };
                let appetite = self.appetite(&test.condition, &test.of);
                self.definitions.tests.get_mut(number).into_iter().for_each(|test| test.is_used = true);
                self.depend_on_condition(appetite, on);
            }
        }
    }

    pub(super) fn depend_on_condition(
        &mut self,
        Appetite { needs, reads, reads_ending, result_reads, resources }: Appetite,
        on: &mut Dependencies,
    ) {
        self.foresees_results |= reads_ending;
        on.reads.approvals |= reads.approvals;
        self.needs.absorb(needs);
        self.result_reads.absorb(result_reads);
        on.reads.turns |= reads.turns;
        if reads.user_messages {
            self.depend_on_messages(Role::User, on);
            self.definitions.user.get_or_insert_with(|| self.slots.next(false));
        }
        for (number, reading) in resources {
            self.depend_on_resource(number, reading, on);
        }
    }

    pub(super) fn depend_on_resource(&mut self, number: usize, reading: Reading, on: &mut Dependencies) {
        let Some(resource) = self.definitions.resources.get_mut(number) else { return };
        resource.shelves.reading = resource.shelves.reading.max(reading);
        resource.shelves.expires_by_key &= reading == Reading::ByKey && resource.by.is_some();
        self.foresees_results |= resource.take == Take::Call;
        if !on.resources.insert(number) {
            return;
        }
        self.used_resources.insert(number);
        self.result_reads.add_resource(resource);
        if resource.from.chooses_messages() {
            on.listening = Listening::Always;
        }
        on.spans_runs |= resource.shelves.is_shared();
        if resource.take != Take::Args {
            self.needs.results.extend(resource.from.patterns().cloned());
        }
        // The arguments say which record an unrecorded result would have replaced.
        self.needs.args.extend(resource.from.patterns().cloned());
        let targets = resource.from.targets.clone();
        self.depend_on_targets(&targets, on);
    }

    fn depend_on_messages(&mut self, role: Role, on: &mut Dependencies) {
        self.needs.messages = true;
        on.reads.assistant_messages |= role == Role::Assistant;
        if role == Role::User {
            on.reads.user_messages = true;
            on.watched.extend([NamePattern::new(Gap::USER)]);
        }
    }

    pub(super) fn appetite(&self, condition: &Condition, targets: &[Target]) -> Appetite {
        let resources =
            self.definitions.resources.iter().enumerate().filter(|(_, resource)| condition.reads(&resource.name));
        let reading = |name: &str| if condition.walks(name) { Reading::Whole } else { Reading::ByKey };
        let mut result_reads = ResultReads::default();
        result_reads.add_condition(condition, patterns_of(targets));
        resources.clone().for_each(|(_, resource)| result_reads.add_view(condition, resource));
        Appetite {
            result_reads,
            needs: needs_of(condition, patterns_of(targets)),
            reads: Reads {
                user_messages: condition.reads("user"),
                turns: condition.reads("turn"),
                approvals: condition.reads("approval"),
                ..Reads::default()
            },
            reads_ending: crate::scope::reads_ending(condition),
            resources: resources.map(|(number, resource)| (number, reading(&resource.name))).collect(),
        }
    }
}

/// What a reader must keep for a condition on the calls of `tools`.
pub(super) fn needs_of<'p>(condition: &Condition, tools: impl Iterator<Item = &'p NamePattern>) -> Needs {
    let mut all = NameSet::default();
    all.extend(tools.cloned());
    let for_names =
        |names: &[&str]| if names.iter().any(|name| condition.reads(name)) { all.clone() } else { NameSet::default() };
    Needs {
        args: for_names(&["args"]),
        results: for_names(&["result", "result_text"]),
        result_text: condition.reads("result_text"),
        messages: condition.reads("turn.text"),
        ..Needs::default()
    }
}
