//! `run_contract`: statements in, and a row for each out.

use std::io;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};
use upheld::model::limits::{MCP_STATEMENTS, MCP_VALUE_CHARS};
use upheld::model::text::clipped;
use upheld::{Check, ContractBuilder, Counts, Source, Status, Verdict, read_world};

use super::rows::{Rows, spellings};
use super::{Answer, Request, merged, remarks, root};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RunContract {
    /// Rules, such as `tool_cardinality("issue_refund", per="order_id", at_most=1)`.
    #[serde(default)]
    statements: Vec<String>,
    /// A trace file, or a folder of them. Every run in it is judged.
    trace_path: Option<String>,
    /// The records for effect rules: a JSON, YAML or SQLite file, or a folder.
    world_path: Option<String>,
    /// A contract whose rules come first, and whose sections the statements may use.
    contract_path: Option<String>,
}

impl Request for RunContract {
    const NAME: &str = "run_contract";
    const DESCRIPTION: &str = "Judge recorded runs, a world or both by some statements. Gives a row for each, with \
        its worst status over the runs, the explanation, the offending calls, and the Python and TypeScript lines to \
        paste into a test. An invalid statement is a hard_fail row, and does not stop the others.";

    fn answer(self) -> Answer {
        if self.trace_path.is_none() && self.world_path.is_none() {
            return Err("give `trace_path`, `world_path` or both".into());
        }
        if self.statements.is_empty() && self.contract_path.is_none() {
            return Err("give `statements`, `contract_path` or both: with no rule, anything would pass".into());
        }
        check_count(&self.statements)?;
        let sources = root::sources(self.trace_path.as_deref())?;
        let base = || root::contract(self.contract_path.as_deref());
        judge(&base, &self.statements, &sources, self.world_path.as_deref(), |_, _| Value::Null)
    }
}

pub(super) fn check_count(statements: &[String]) -> Result<(), String> {
    if statements.len() > MCP_STATEMENTS {
        return Err(format!("there are more than {MCP_STATEMENTS} statements, the limit"));
    }
    Ok(())
}

/// Judges the rules of `base` and then the statements. `more` gives further members for the row at a position.
pub(super) fn judge(
    base: &dyn Fn() -> Result<ContractBuilder, String>,
    statements: &[String],
    sources: &[Source],
    world_path: Option<&str>,
    more: impl Fn(usize, Counts) -> Value,
) -> Answer {
    let world_path = world_path.map(root::inside).transpose()?;
    let contract = statements.iter().fold(base()?, |builder, text| builder.statement_or_failure(text)).build()?;
    let world = world_path.map(|path| read_world(path, &contract)).transpose()?;
    let check = Check::new(&contract).every_rule();
    let check = world.as_ref().map_or(check, |(name, world)| check.world(name, world));
    let mut kept = Rows::default();
    let summary = check.render(sources, &mut kept, &mut io::sink())?;

    let (mut verdict, mut rows) = (summary.verdict(), Vec::new());
    let first_statement = contract.rules().len().saturating_sub(statements.len());
    for (position, tally) in summary.rules.iter().enumerate() {
        let outcome = kept.outcome(position, tally, summary.remarks.errors.is_empty());
        let row =
            merged(merged(outcome, more(position, tally.results)), spellings(&tally.rule.statement, world.is_some()));
        rows.push(match position.checked_sub(first_statement).and_then(|index| statements.get(index)) {
            Some(text) if tally.rule.statement.is_invalid() => {
                verdict = if verdict == Verdict::Error { verdict } else { Verdict::Failed };
                merged(row, invalid(base()?, text))
            }
            Some(_) => row,
            None => merged(row, json!({ "id": tally.rule.id })),
        });
    }
    let totals = merged(json!({ "runs": summary.runs.total() }), json!(summary.runs));
    Ok(merged(json!({ "verdict": verdict, "summary": totals, "rows": rows }), remarks(&summary.remarks)))
}

/// Compiles a statement again, for the place of its fault.
fn invalid(base: ContractBuilder, text: &str) -> Value {
    let error = base.statement(text).build().err();
    let problem = error.as_ref().and_then(|error| error.problems().first());
    let row = json!({ "statement": clipped(text, MCP_VALUE_CHARS), "status": Status::HardFail, "runs": [] });
    let Some(problem) = problem else { return row };
    let why = problem.help.iter().fold(problem.message.clone(), |why, help| format!("{why}; {help}"));
    merged(row, json!({ "explanation": why, "position": problem.place }))
}
