//! Asks about a call before it is made. Nothing changes.

use upheld_model::{Call, Run};

use super::Session;
use crate::catalogue::Family;
use crate::cells::{Address, Cells, Changes, Memory, Overlay, Split};
use crate::compile::RuleSet;
use crate::engine::{Engine, Opened, result_on_run};
use crate::findings::Findings;
use crate::monitor::Scene;
use crate::result::{RuleResult, Status};
use crate::scope::Setting;

/// What the rules make of a call that has not been made.
#[derive(Debug)]
pub struct Preview {
    /// The rules that it would break or could not be judged by, and that can prevent it, each with its position.
    pub objections: Vec<(usize, RuleResult)>,
    foreseen: Foreseen,
    /// Whether the call's start does just the same once it is known to have succeeded.
    is_final: bool,
}

/// All that the start of a call does.
#[derive(Clone, Debug)]
pub(super) struct Foreseen {
    changes: Changes,
    findings: Vec<Findings>,
    opened: Opened,
}

impl Session {
    /// `others` are the runs whose waiting events may change the shared cells that `call` reads, with their own cells.
    pub fn preview(&self, set: &RuleSet, cells: &dyn Cells, others: &[(&Self, &dyn Cells)], call: &Call) -> Preview {
        let mut cells = Overlay::new(cells);
        for (other, own) in others {
            other.replay(set, &mut Split { own: &mut Overlay::new(*own), shared: &mut cells });
        }
        let (position, earlier) = self.replay(set, &mut cells);
        let mut engine = Engine::new(set, self.folder.as_deref());
        let opened = engine.open(&mut cells, position, call, self.next_order(call.started), None);

        let mut objections = Vec::new();
        for (index, (rule, findings)) in set.rules.iter().zip(&engine.findings).enumerate() {
            // What hid an earlier call from a rule also keeps it from vouching for this one.
            let blindness = || {
                let settled = self.blind.iter().find(|(blind, _)| *blind == index).map(|(_, why)| why);
                settled.or_else(|| earlier.get(index)?.blindness()).filter(|_| findings.has_applied())
            };
            if rule.is_preventable && (!findings.is_clean() || blindness().is_some()) {
                let mut findings = findings.clone();
                blindness().iter().for_each(|why| findings.blind(None, why));
                objections.push((index, result_on_run(rule, findings)));
            }
        }
        let is_final = self.waiting.is_empty() && !set.foresees_results && !set.spans_runs();
        Preview {
            objections,
            foreseen: Foreseen { changes: cells.changes, findings: engine.findings, opened },
            is_final,
        }
    }

    /// Whether the hard rules would judge `call` otherwise than in `preview`, had the calls in flight never been made.
    pub fn owes_to_calls_in_flight(
        &self,
        set: &RuleSet,
        cells: &dyn Cells,
        others: &[(&Self, &dyn Cells)],
        call: &Call,
        preview: &Preview,
    ) -> bool {
        if !self.has_calls_in_flight() && others.is_empty() {
            return false;
        }
        let without = if self.fed.overdue_calls().next().is_some() {
            // The monitors have counted it, so only a run with no past is surely free of it.
            Self { folder: self.folder.clone(), ..Self::default() }.preview(set, &Memory::default(), &[], call)
        } else {
            let landed: Vec<Self> = others.iter().map(|(other, _)| other.without_calls_in_flight()).collect();
            let others: Vec<_> = landed.iter().zip(others).map(|(other, (_, own))| (other, *own)).collect();
            self.without_calls_in_flight().preview(set, cells, &others, call)
        };
        let verdicts = |preview: &Preview| -> Vec<(usize, Status)> {
            let hard =
                preview.objections.iter().filter(|(index, _)| set.rules.get(*index).is_some_and(|rule| !rule.soft));
            hard.map(|(index, result)| (*index, result.status)).collect()
        };
        let remaining = verdicts(&without);
        verdicts(preview).iter().any(|verdict| !remaining.contains(verdict))
    }

    fn without_calls_in_flight(&self) -> Self {
        let mut rest = self.clone();
        rest.waiting.retain(|waiting| waiting.in_flight().is_none());
        rest
    }

    /// Tells of each shared cell that the waiting events would change. Another run that reads one must replay them.
    pub fn claims(&self, set: &RuleSet, cells: &dyn Cells, tell: &mut dyn FnMut(Address<'_>)) {
        let mut cells = Overlay::new(cells);
        self.replay(set, &mut cells);
        cells.changes.addresses().filter(|address| address.shared).for_each(tell);
    }

    /// Feeds the waiting events. Gives the position of the next call, and what the rules found.
    fn replay(&self, set: &RuleSet, cells: &mut dyn Cells) -> (usize, Vec<Findings>) {
        if self.waiting.is_empty() {
            return (self.fed.calls, Vec::new());
        }
        let (mut fed, mut engine) = (self.fed.clone(), Engine::new(set, self.folder.as_deref()));
        self.waiting.iter().for_each(|waiting| fed.feed(set, &mut engine, cells, waiting, None));
        (fed.calls, engine.findings)
    }

    pub(super) fn rely_on(&mut self, set: &RuleSet, cells: &mut dyn Cells, mut preview: Preview) {
        if preview.is_final {
            self.foreseen = Some(preview.foreseen);
            return;
        }
        for (rule, findings) in judged_early(set, &mut preview.foreseen.findings).filter(|(_, found)| !found.is_clean())
        {
            self.keep(set, cells, rule, std::mem::take(findings));
        }
    }
}

/// The findings of the rules that must judge a call when it is asked about. By its return, they would see what other
/// runs did after it.
pub(super) fn judged_early<'f>(
    set: &RuleSet,
    findings: &'f mut [Findings],
) -> impl Iterator<Item = (usize, &'f mut Findings)> {
    let all = findings.iter_mut().enumerate().zip(&set.rules);
    all.filter(|(_, rule)| rule.spans_runs && rule.is_preventable).map(|(found, _)| found)
}

impl Foreseen {
    pub(super) fn come_true(self, engine: &mut Engine<'_>, cells: &mut dyn Cells) -> Opened {
        self.changes.apply_to(cells);
        engine.findings.iter_mut().zip(self.findings).for_each(|(own, foreseen)| own.continue_with(foreseen));
        self.opened
    }
}

impl RuleSet {
    /// The budgets that `run` has already passed, each with the position of its rule.
    pub fn spent_budgets(&self, run: &Run) -> Vec<(usize, RuleResult)> {
        let budgets =
            self.rules.iter().enumerate().filter(|(_, rule)| rule.statement.kind().family == Family::Constraint);
        let judged = budgets.map(|(index, rule)| {
            let (mut findings, setting) = (Findings::default(), Setting::new(&self.definitions, None));
            rule.monitor.end(run, &mut Scene { cells: &mut Memory::default(), findings: &mut findings, setting });
            (index, result_on_run(rule, findings))
        });
        judged.filter(|(_, result)| matches!(result.status, Status::HardFail | Status::SoftFail)).collect()
    }
}
