//! Proposes a contract from recorded runs.
//!
//! ```text
//! runs ─► survey ─► candidates ─► the rule engine ─► those worth keeping ─► YAML
//! ```
//!
//! The survey only suggests. Whether a rule held is always the engine's word.

mod arguments;
mod candidate;
mod effects;
mod names;
mod outcomes;
mod propose;
mod sections;
mod support;
mod survey;
mod yaml;

use std::convert::Infallible;

use upheld_model::{NameSet, Needs, Text, Value, World};
use upheld_read::{Recording, Source};
use upheld_rules::Statement;

use crate::batches::in_order;
use crate::input::{Loaded, unreadable_arguments};
use crate::{Input, Remarks, Verdict};
use sections::Sections;
use survey::Survey;

/// Drafts contracts. What it drafts depends on the input alone.
#[derive(Clone, Copy, Default)]
pub struct Drafter<'a> {
    pub input: Input<'a>,
    /// Runs that the contract should fail. No rule is learnt from them.
    pub incidents: &'a [Source],
    /// With a world, the effect rules are drafted from it, and not from the runs.
    pub world: Option<&'a World>,
}

/// A proposed contract.
#[derive(Debug)]
pub struct Draft {
    /// Those that catch an incident come first.
    pub rules: Vec<DraftedRule>,
    /// A map of the contract's other keys, such as `records` and `failed_when`, which the rules rest on.
    pub sections: Value,
    pub remarks: Remarks,
    /// How many runs it was drafted from, apart from the incidents.
    pub runs: usize,
}

#[derive(Clone, Debug)]
pub struct DraftedRule {
    pub id: Text,
    pub statement: Statement,
    /// One line, such as `held in 98 of 100 runs; broken by …`.
    pub support: String,
    pub catches_incident: bool,
}

impl Drafter<'_> {
    pub fn draft(&self, sources: &[Source]) -> Draft {
        let mut remarks = Remarks::default();
        let mut runs = self.read(sources, &mut remarks);
        let incidents = self.read(self.incidents, &mut remarks);
        // A folder of traces may well hold the incident too.
        runs.retain(|good| incidents.iter().all(|incident| incident.run != good.run));

        let survey = Survey::of(&runs);
        let mut sections = Sections::new(outcomes::conditions(&[&survey, &Survey::of(&incidents)]));
        let mut candidates = propose::on_calls(&survey, &mut sections);
        candidates.extend(arguments::limits(&survey, &mut sections));
        candidates.extend(match self.world {
            Some(world) => effects::on_world(world, &survey),
            None => effects::on_runs(&survey, &mut sections),
        });
        let evidence = support::Evidence { runs: &runs, incidents: &incidents, world: self.world };
        let kept = evidence.choose(candidates, &sections);
        let sections = sections.used_by(kept.iter().map(|(candidate, _)| candidate));
        let rules: Vec<DraftedRule> = kept.into_iter().map(|(_, rule)| rule).collect();

        if rules.is_empty() {
            remarks.notes.push("there is no rule to draft: no good run calls a tool, and no world suggests one".into());
        } else if !self.incidents.is_empty() && !rules.iter().any(|rule| rule.catches_incident) {
            remarks.notes.push("found no rule that the good runs keep and the incident breaks".into());
        }
        if survey.lacks_arguments() {
            remarks.notes.push("some calls have no recorded arguments, so rules on keys may be missing".into());
        }
        Draft { rules, sections, remarks, runs: runs.len() }
    }

    /// Runs are kept, since they are judged after the survey and a stream cannot be read twice.
    fn read(&self, sources: &[Source], remarks: &mut Remarks) -> Vec<Recording> {
        if sources.is_empty() {
            return Vec::new();
        }
        let tools = NameSet::everything();
        let needs = Needs { args: tools.clone(), results: tools.clone(), result_text: true, ..Needs::default() };
        let Loaded { runs, options, remarks: own, .. } = self.input.read(sources, needs, None);
        remarks.errors.extend(own.errors);
        remarks.notes.extend(own.notes);
        let mut recordings = Vec::with_capacity(runs.len());
        let keep = |recordings: &mut Vec<Recording>, recording| {
            remarks.errors.extend(unreadable_arguments(&recording, &tools));
            recordings.push(recording);
            Ok::<(), Infallible>(())
        };
        let Ok(()) = in_order(runs, &mut recordings, |_, parts| parts.assemble(&options), keep);
        recordings
    }
}

impl Draft {
    pub fn verdict(&self) -> Verdict {
        match (self.remarks.errors.len(), self.rules.len()) {
            (1.., _) => Verdict::Error,
            (0, 0) => Verdict::NotEvaluated,
            (0, 1..) => Verdict::Passed,
        }
    }
}
