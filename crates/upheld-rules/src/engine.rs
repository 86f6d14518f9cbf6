//! Feeds the events of one run to the monitors of a rule set.

use upheld_model::{Event, Gap, Outcome, Run};

use crate::act::{Act, Started, Subject};
use crate::catalogue::Family;
use crate::cells::{Cells, NO_KEY};
use crate::compile::{Rule, RuleSet};
use crate::findings::Findings;
use crate::monitor::{Monitor, Scene};
use crate::records::Change;
use crate::result::{RecordSource, RuleResult};

/// The findings of every rule on one run, so far.
pub(crate) struct Engine<'r> {
    set: &'r RuleSet,
    findings: Vec<Findings>,
}

impl<'r> Engine<'r> {
    pub(crate) fn new(set: &'r RuleSet) -> Self {
        Self { set, findings: vec![Findings::default(); set.rules.len()] }
    }

    /// `order` must grow from one event to the next, and start above 0.
    pub(crate) fn feed(&mut self, cells: &mut dyn Cells, event: Event<'_>, order: u64) {
        let instant = Started { order, outcome: Outcome::Succeeded };
        let act = |subject, started| Act { subject, order, time: event.time(), started };
        match event {
            Event::Start(position, call) => {
                let started = Started { order, outcome: call.outcome };
                self.set.started.set_at(cells, NO_KEY, position, started);
                self.start(cells, &act(Subject::Call(position, call), started));
            }
            Event::Return(position, call) => {
                let Some(mut started) = self.set.started.get_at(cells, NO_KEY, position) else { return };
                if started.outcome == Outcome::Pending {
                    started.outcome = call.outcome;
                }
                self.returned(cells, &act(Subject::Call(position, call), started));
            }
            Event::Message(message) => {
                let act = act(Subject::Message(message), instant);
                self.start(cells, &act);
                self.returned(cells, &act);
            }
            Event::Step(step) => self.start(cells, &act(Subject::Step(step), instant)),
        }
    }

    pub(crate) fn end(mut self, cells: &mut dyn Cells, run: &Run) -> Vec<RuleResult> {
        self.each(cells, |monitor, scene| monitor.end(run, scene));
        self.mind_gaps(&run.gaps, |_| true);
        self.set.rules.iter().zip(self.findings).map(|(rule, findings)| result_on_run(rule, findings)).collect()
    }

    /// Blinds those of the `affected` rules that a missing call could change.
    pub(crate) fn mind_gaps<'g>(&mut self, gaps: impl IntoIterator<Item = &'g Gap>, affected: impl Fn(&Rule) -> bool) {
        for gap in gaps {
            for (rule, findings) in self.set.rules.iter().zip(&mut self.findings) {
                let is_watched = |tool: &str| match tool {
                    Gap::USER => rule.watched.patterns().iter().any(|pattern| pattern.as_str() == tool),
                    _ => rule.watched.contains(tool),
                };
                if affected(rule) && gap.tool.as_deref().is_none_or(is_watched) {
                    findings.blind(None, &gap.reason);
                }
            }
        }
    }

    /// The rules that have found something and can prevent it, by position. `earlier` were fed what came before.
    pub(crate) fn objections(mut self, earlier: [&Self; 2]) -> Vec<(usize, RuleResult)> {
        for engine in earlier {
            self.findings.iter_mut().zip(&engine.findings).for_each(|(own, earlier)| own.inherit_blindness(earlier));
        }
        let all = self.set.rules.iter().zip(self.findings).enumerate();
        all.filter(|(_, (rule, findings))| rule.is_preventable && !findings.is_clean())
            .map(|(index, (rule, findings))| (index, result_on_run(rule, findings)))
            .collect()
    }

    fn start(&mut self, cells: &mut dyn Cells, act: &Act<'_>) {
        self.expire(cells, act);
        // Monitors come before new records, so they see the records as they were before this act.
        self.each(cells, |monitor, scene| monitor.start(act, scene));
        for resource in &self.set.resources {
            resource.start(act, cells, &mut |change, cells| self.changed(cells, change));
        }
    }

    fn returned(&mut self, cells: &mut dyn Cells, act: &Act<'_>) {
        self.expire(cells, act);
        self.each(cells, |monitor, scene| monitor.returned(act, scene));
        for resource in &self.set.resources {
            resource.returned(act, cells, &mut |change, cells| self.changed(cells, change));
        }
    }

    fn expire(&mut self, cells: &mut dyn Cells, act: &Act<'_>) {
        for resource in &self.set.resources {
            resource.expire(act, cells, &mut |change, cells| self.changed(cells, change));
        }
    }

    fn changed(&mut self, cells: &mut dyn Cells, change: &Change<'_>) {
        self.each(cells, |monitor, scene| monitor.changed(change, scene));
    }

    fn each(&mut self, cells: &mut dyn Cells, tell: impl Fn(&dyn Monitor, &mut Scene<'_>)) {
        for (rule, findings) in self.set.rules.iter().zip(&mut self.findings) {
            tell(&*rule.monitor, &mut Scene { cells, findings });
        }
    }
}

fn result_on_run(rule: &Rule, findings: Findings) -> RuleResult {
    findings.into_result(rule.soft, (rule.statement.kind().family == Family::Effect).then_some(RecordSource::Run))
}
