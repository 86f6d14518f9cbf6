//! A row for each rule, however many runs there are.

use std::io::{self, Write};

use serde_json::{Value, json};
use upheld::catalogue::{Family, RuleKind};
use upheld::model::limits::MCP_RUNS_NAMED;
use upheld::{CheckedRun, Language, Renderer, RuleResult, RuleTally, Statement, Status};

use super::{bounded, merged};

/// What is kept of the runs, for each rule.
#[derive(Default)]
pub(super) struct Rows(Vec<Worst>);

/// A rule's worst result, from the first run that has it, and the first runs of that status.
struct Worst {
    result: RuleResult,
    runs: Vec<Value>,
    cures: Vec<String>,
}

impl<'a> Renderer<'a> for Rows {
    type Prepared = CheckedRun<'a>;

    fn prepare(&self, run: CheckedRun<'a>) -> Self::Prepared {
        run
    }

    fn add(&mut self, run: Self::Prepared, _: &mut dyn Write) -> io::Result<()> {
        let recording = &run.recording;
        let name = || json!({ "id": upheld::model::text::safe(&recording.run.id), "source": recording.source, "index": recording.index });
        // A pass that judged something says more than one that did not.
        let rank = |result: &RuleResult| (result.status, result.status == Status::Pass && result.applied);
        for (position, (_, result)) in run.results().enumerate() {
            let worst = || {
                let cures = if result.status == Status::NotEvaluated { run.cures() } else { &[] };
                Worst { result: result.clone(), runs: vec![name()], cures: cures.to_vec() }
            };
            match self.0.get_mut(position) {
                None => self.0.push(worst()),
                Some(kept) if rank(result) > rank(&kept.result) => *kept = worst(),
                Some(kept) if rank(result) == rank(&kept.result) && kept.runs.len() < MCP_RUNS_NAMED => {
                    kept.runs.push(name());
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}

impl Rows {
    /// What the runs made of the rule at `position`. It cannot pass unless all the input was read.
    pub(super) fn outcome(&self, position: usize, tally: &RuleTally<'_>, is_whole: bool) -> Value {
        let unjudged = |why| Worst { result: RuleResult::not_evaluated(why), runs: Vec::new(), cures: Vec::new() };
        let Worst { result, runs, cures } = match self.0.get(position) {
            Some(worst) if is_whole || worst.result.status >= Status::NotEvaluated => worst,
            None if is_whole => &unjudged("the input holds no run"),
            _ => &unjudged("some of the input could not be read"),
        };
        bounded(json!({
            "status": result.status,
            "explanation": result.explanation,
            "calls": result.calls,
            "related": result.related,
            "runs": runs,
            "missing": cures,
            "applied": tally.applied,
            "counts": tally.results,
        }))
    }
}

/// A statement, and its lines to paste. `w` stands for the world.
pub(super) fn spellings(statement: &Statement, has_world: bool) -> Value {
    let kind = statement.kind();
    let world = if has_world && kind.family == Family::Effect { ".world(w)" } else { "" };
    let line = |language| RuleKind::named(kind.name).map(|_| format!("{world}{}", statement.chain_line(language)));
    let lines = json!({ "python": line(Language::Python), "typescript": line(Language::TypeScript) });
    merged(json!({ "statement": statement.to_string() }), lines)
}
