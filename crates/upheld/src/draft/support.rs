//! Has the engine judge the candidates, and keeps those that matter.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::fmt::Write;

use upheld_model::World;
use upheld_model::text::{counted, escaped};
use upheld_model::yaml::Node;
use upheld_read::Recording;
use upheld_rules::{Builder, Checker, Statement, Status};

use super::DraftedRule;
use super::candidate::{Candidate, Kind};
use super::names::unused;
use super::sections::Sections;
use crate::batches::in_order;
use crate::render::run_name;

const MOST_CANDIDATES: usize = 400;
const MOST_RULES: usize = 40;
const RUNS_NAMED: usize = 5;
/// Fewer runs than this show no habit.
const FEW_RUNS: usize = 5;

pub(super) struct Evidence<'a> {
    pub(super) runs: &'a [Recording],
    pub(super) incidents: &'a [Recording],
    pub(super) world: Option<&'a World>,
}

/// What one rule made of some runs.
#[derive(Clone, Default)]
struct Tally<'a> {
    held: usize,
    broken: usize,
    unjudged: usize,
    first_broken: Vec<&'a Recording>,
}

struct Judged<'a> {
    candidate: Candidate,
    good: Tally<'a>,
    incidents: Tally<'a>,
    on_world: Option<Status>,
}

impl<'a> Evidence<'a> {
    pub(super) fn choose(&self, candidates: Vec<Candidate>, sections: &Sections) -> Vec<(Candidate, DraftedRule)> {
        let mut judged = self.judge(candidates, sections);
        judged.retain(Judged::is_worth_offering);
        // The list of tools must outlast the cut.
        judged.sort_by_key(|one| {
            let kind = one.candidate.kind;
            (!one.catches_incident(), kind != Kind::Tools, kind, Reverse(one.good.held))
        });
        let mut names = BTreeSet::new();
        judged.retain(|one| names.insert(one.candidate.name.clone()));
        judged.truncate(MOST_RULES);
        judged.sort_by_key(|one| (!one.catches_incident(), one.candidate.kind, one.good.broken == 0));

        let mut ids = BTreeSet::new();
        let rules = judged.into_iter().filter_map(|one| {
            let id = unused(&one.candidate.id(), '-', |id| ids.contains(id));
            ids.insert(id.clone());
            let soft = if one.is_hard(self.runs.len()) { "" } else { ", soft=True" };
            let statement = Statement::parse(&format!("{}{soft})", one.candidate.statement.strip_suffix(')')?)).ok()?;
            let (support, catches_incident) = (one.support(), one.catches_incident());
            Some((one.candidate, DraftedRule { id: id.into(), statement, support, catches_incident }))
        });
        rules.collect()
    }

    fn judge(&self, mut candidates: Vec<Candidate>, sections: &Sections) -> Vec<Judged<'a>> {
        candidates.retain(|candidate| candidate.kind != Kind::Symptom || !self.incidents.is_empty());
        candidates.sort_by_key(|candidate| (candidate.kind != Kind::Tools, candidate.kind));
        candidates.truncate(MOST_CANDIDATES);
        let mut builder = Builder::new();
        // A rule that rests on a faulty section does not compile, and is dropped.
        builder.sections(&Node::from_value(&sections.used_by(candidates.iter()), &(0..0)), "");
        let mut number = 0_usize;
        candidates.retain(|candidate| {
            number += 1;
            let statement = Statement::parse(&candidate.statement);
            statement.and_then(|statement| builder.add(number.to_string().into(), None, statement)).is_ok()
        });
        let rule_set = builder.finish();
        let checker = Checker::new(&rule_set, self.world);
        let [good, incidents] = [self.runs, self.incidents].map(|runs| tally(&checker, candidates.len(), runs));
        let on_world = checker.world_results();
        let all = candidates.into_iter().zip(good).zip(incidents).enumerate();
        all.map(|(position, ((candidate, good), incidents))| {
            let on_world = on_world.iter().find(|(rule, _)| *rule == position).map(|(_, result)| result.status);
            Judged { candidate, good, incidents, on_world }
        })
        .collect()
    }
}

fn tally<'a>(checker: &Checker<'_>, rules: usize, runs: &'a [Recording]) -> Vec<Tally<'a>> {
    let mut tallies = vec![Tally::default(); rules];
    let work = |_: &Vec<Tally<'a>>, recording: &'a Recording| {
        let results = checker.check(&recording.run).into_iter();
        (recording, results.map(|result| (result.status, result.applied)).collect::<Vec<_>>())
    };
    let Ok(()) = in_order(runs.iter().collect(), &mut tallies, work, |tallies, (recording, results)| {
        for (tally, (status, applied)) in tallies.iter_mut().zip(results) {
            match status {
                Status::Pass => tally.held += usize::from(applied),
                Status::NotEvaluated => tally.unjudged += 1,
                Status::HardFail | Status::SoftFail => {
                    tally.broken += 1;
                    tally.first_broken.extend((tally.broken <= RUNS_NAMED).then_some(recording));
                }
            }
        }
        Ok::<(), Infallible>(())
    });
    tallies
}

impl Tally<'_> {
    fn names(&self) -> String {
        let name = |run: &&Recording| format!("{} (run {})", escaped(&run.source), run_name(run));
        let names = self.first_broken.iter().map(name).collect::<Vec<_>>().join(", ");
        match self.broken - self.first_broken.len() {
            0 => names,
            more => format!("{names} and {more} more"),
        }
    }
}

impl Judged<'_> {
    fn catches_incident(&self) -> bool {
        let Tally { held, broken, unjudged, .. } = self.good;
        self.on_world.is_none() && self.incidents.broken > 0 && 10 * broken <= held && unjudged <= held
    }

    fn is_worth_offering(&self) -> bool {
        let Tally { held, broken, unjudged, .. } = self.good;
        let few_break = |one_in: usize| held > 0 && unjudged <= held && broken <= ((held + broken) / one_in).max(1);
        self.catches_incident()
            || match self.candidate.kind {
                // Among a handful of runs, the incidents may well be the most.
                Kind::Once => few_break(4) || (1..FEW_RUNS).contains(&(held + broken)),
                Kind::ReadFirst | Kind::Relation => few_break(4),
                Kind::Effect => self.on_world != Some(Status::NotEvaluated),
                Kind::Regularity => self.on_world == Some(Status::Pass),
                Kind::Tools => true,
                Kind::Notice => few_break(10),
                Kind::FollowUp | Kind::Bound | Kind::Choice => held >= FEW_RUNS && few_break(10),
                Kind::Symptom => false,
            }
    }

    /// A rule that only describes what was seen is soft, as the next good run may differ. So is one that many break.
    fn is_hard(&self, runs: usize) -> bool {
        let is_policy = matches!(self.candidate.kind, Kind::Once | Kind::ReadFirst | Kind::Relation);
        let is_rare = runs < 2 * FEW_RUNS || self.good.broken <= (runs / 20).max(1);
        self.catches_incident() || self.candidate.kind == Kind::Effect || is_policy && is_rare
    }

    fn support(&self) -> String {
        if let Some(status) = self.on_world {
            return if status == Status::Pass { "held in the world" } else { "broken by the world" }.to_owned();
        }
        let Tally { held, broken, unjudged, .. } = self.good;
        let mut text = format!("held in {held} of {}", counted(held + broken, "run"));
        if broken > 0 {
            let _ = write!(text, "; broken by {}", self.good.names());
        }
        if unjudged > 0 {
            let _ = write!(text, "; {unjudged} more lacked the evidence");
        }
        if self.incidents.broken > 0 {
            let _ = write!(text, "; fails the incident {}", self.incidents.names());
        }
        text
    }
}
