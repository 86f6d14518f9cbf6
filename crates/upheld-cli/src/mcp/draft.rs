//! `draft_contract`: runs in, and a contract out, with a row for each of its rules.

use std::io;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};
use upheld::model::text::counted;
use upheld::model::{self, Map, Text};
use upheld::{Check, Contract, Counts, Drafter, Language, Verdict, read_whole_world};

use super::rows::Rows;
use super::run::{check_count, judge};
use super::{Answer, Request, merged, remarks, root};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DraftContract {
    /// A trace file of mostly good runs, or a folder of them.
    trace_path: String,
    /// The records to draft effect rules from: a JSON, YAML or SQLite file, or a folder.
    world_path: Option<String>,
    /// The trace of an incident, which the contract should fail.
    expect_fail_path: Option<String>,
    /// Rules of your own, to try on the same runs. Their rows come last, and they are not in the YAML.
    #[serde(default)]
    statements: Vec<String>,
}

impl Request for DraftContract {
    const NAME: &str = "draft_contract";
    const DESCRIPTION: &str = "Propose a contract from recorded runs. Gives its YAML, and a row for each rule as \
        run_contract does, with its support. The rows' lines need `options` after the run in expect(run, ...).";

    fn answer(self) -> Answer {
        check_count(&self.statements)?;
        let sources = root::sources(Some(&self.trace_path))?;
        let incidents = root::sources(self.expect_fail_path.as_deref())?;
        let world_path = self.world_path.as_deref().map(root::inside).transpose()?;
        let world = world_path.map(read_whole_world).transpose()?;
        let draft = Drafter { incidents: &incidents, world: world.as_ref(), ..Drafter::default() }.draft(&sources);
        let drafted = draft.rules.iter().map(|rule| rule.statement.to_string());
        let statements: Vec<String> = drafted.chain(self.statements.iter().cloned()).collect();
        if draft.verdict() == Verdict::Error || statements.is_empty() {
            return Ok(merged(json!({ "verdict": draft.verdict(), "rows": [] }), remarks(&draft.remarks)));
        }

        let sections = draft.sections.as_map().cloned().unwrap_or_default();
        let version = (Text::from("upheld"), model::Value::from(model::Number::from(1_i64)));
        let heading = model::Value::from(sections.iter().cloned().chain([version]).collect::<Map>()).to_string();
        let base = || Contract::builder().text("<draft>", &heading);

        let mut catches = Vec::new();
        if !incidents.is_empty() && !self.statements.is_empty() {
            let own =
                self.statements.iter().fold(base(), |builder, text| builder.statement_or_failure(text)).build()?;
            // The world is the same in every run, so it cannot tell an incident from the rest.
            let summary = Check::new(&own).render(&incidents, &mut Rows::default(), &mut io::sink())?;
            let tallies = summary.rules.iter();
            catches.extend(tallies.map(|tally| !tally.rule.statement.is_invalid() && tally.results.hard_fail > 0));
        }
        let support = |position: usize, counts: Counts| match draft.rules.get(position) {
            Some(rule) => json!({ "id": rule.id, "support": rule.support, "catches_incident": rule.catches_incident }),
            None => json!({
                "support": format!("held in {} of {}", counts.pass, counted(counts.total(), "run")),
                "catches_incident": catches.get(position - draft.rules.len()) == Some(&true),
            }),
        };
        let judged = judge(&|| Ok(base()), &statements, &sources, world_path, support)?;
        let options = json!({
            "python": Language::Python.options(&sections),
            "typescript": Language::TypeScript.options(&sections),
        });
        let yaml = if draft.rules.is_empty() { Value::Null } else { draft.to_yaml().into() };
        Ok(merged(merged(judged, json!({ "options": options, "yaml": yaml })), remarks(&draft.remarks)))
    }
}
