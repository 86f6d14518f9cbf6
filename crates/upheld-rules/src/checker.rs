//! Judges finished runs.

use std::collections::BTreeMap;

use upheld_model::text::safe;
use upheld_model::{Event, Nanos, Run, World};

use crate::catalogue::Family;
use crate::cells::{Memory, Split};
use crate::compile::RuleSet;
use crate::engine::Engine;
use crate::findings::Findings;
use crate::monitor::Scene;
use crate::result::{RecordSource, RuleResult};
use crate::scope::Setting;

/// A rule set, with its verdicts on a world if there is one.
#[derive(Debug)]
pub struct Checker<'r> {
    set: &'r RuleSet,
    on_world: Vec<(usize, RuleResult)>,
}

impl<'r> Checker<'r> {
    /// With a world, the rules on records judge it once, and say the same of every run.
    pub fn new(set: &'r RuleSet, world: Option<&World>) -> Self {
        let effects = set
            .rules
            .iter()
            .enumerate()
            .filter(|(_, rule)| rule.statement.kind().family == Family::Effect || rule.statement.is_invalid());
        let on_world = effects.filter_map(|(index, rule)| {
            let mut findings = Findings::default();
            rule.monitor.judge_world(
                world?,
                &mut Scene {
                    cells: &mut Memory::default(),
                    findings: &mut findings,
                    setting: Setting::new(&set.definitions, None),
                },
            );
            Some((
                index,
                findings.into_result(rule.soft, (!rule.statement.is_invalid()).then_some(RecordSource::World)),
            ))
        });
        Self { set, on_world: on_world.collect() }
    }

    /// The verdicts on the world alone, each with the position of its rule.
    pub fn world_results(&self) -> Vec<(usize, RuleResult)> {
        self.on_world.clone()
    }

    /// A result for each rule, in order.
    pub fn check(&self, run: &Run) -> Vec<RuleResult> {
        let (mut engine, mut cells) = (Engine::new(self.set, run.folder.as_deref()), Memory::default());
        for (order, event) in (1..).zip(run.events()) {
            engine.feed(&mut cells, event, order);
        }
        self.with_world(engine.end(&mut cells, run))
    }

    /// Judges runs in one stream, ordered by time, as rules with `scope="all"` need. Fails if a call has no time.
    pub fn check_together(&self, runs: &[&Run]) -> Result<Vec<Vec<RuleResult>>, String> {
        if let Some(run) = runs.iter().find(|run| run.calls().iter().any(|call| call.started.is_none())) {
            let rule =
                self.set.rules.iter().find(|rule| rule.spans_runs).map(|rule| safe(&rule.id)).unwrap_or_default();
            let run = safe(&run.id);
            return Err(format!(
                "`{rule}` has scope \"all\", which needs the time of every call, and run `{run}` lacks some"
            ));
        }
        let mut shared = Memory::default();
        let mut states: Vec<_> =
            runs.iter().map(|run| (Engine::new(self.set, run.folder.as_deref()), Memory::default())).collect();
        for (order, (index, event)) in (1..).zip(in_time_order(runs)) {
            if let Some((engine, own)) = states.get_mut(index) {
                engine.feed(&mut Split { own, shared: &mut shared }, event, order);
            }
        }
        let gaps_anywhere: BTreeMap<_, _> = runs.iter().flat_map(|run| &run.gaps).map(|gap| (&gap.tool, gap)).collect();
        let ended = states.into_iter().zip(runs).map(|((mut engine, mut own), run)| {
            engine.mind_gaps(gaps_anywhere.values().copied(), |rule| rule.spans_runs);
            self.with_world(engine.end(&mut Split { own: &mut own, shared: &mut shared }, run))
        });
        Ok(ended.collect())
    }

    fn with_world(&self, mut results: Vec<RuleResult>) -> Vec<RuleResult> {
        for (index, on_world) in &self.on_world {
            if let Some(result) = results.get_mut(*index) {
                result.clone_from(on_world);
            }
        }
        results
    }
}

/// Each event with the position of its run. A run's own events keep their order, whatever their clocks say.
fn in_time_order<'a>(runs: &[&'a Run]) -> impl Iterator<Item = (usize, Event<'a>)> {
    let mut events = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let mut latest = run.events().find_map(|event| event.time()).unwrap_or(Nanos::MIN);
        events.extend(run.events().map(|event| {
            latest = latest.max(event.time().unwrap_or(latest));
            (latest, &run.id, index, event)
        }));
    }
    events.sort_by_key(|(time, id, ..)| (*time, *id));
    events.into_iter().map(|(_, _, index, event)| (index, event))
}
