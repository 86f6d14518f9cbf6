//! The report as a SARIF 2.1.0 log, with a result for each rule that a run did not pass.

use std::io::{self, Write};
use std::path::{MAIN_SEPARATOR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use upheld_rules::Status;

use crate::render::json::to_bytes;
use crate::render::run_name;
use crate::{CheckedRun, Renderer, Summary};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Default)]
pub(crate) struct Sarif {
    has_results: bool,
}

impl Renderer<'_> for Sarif {
    type Prepared = io::Result<Vec<Vec<u8>>>;

    fn begin(&mut self, _: usize, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(
            br#"{"version":"2.1.0","$schema":"https://json.schemastore.org/sarif-2.1.0.json","runs":[{"results":["#,
        )
    }

    fn prepare(&self, run: CheckedRun<'_>) -> Self::Prepared {
        let troubles = run.results().enumerate().filter(|(_, (_, result))| result.status != Status::Pass);
        let results = troubles.map(|(index, (rule, result))| {
            let (kind, level) = match result.status {
                Status::HardFail => ("fail", "error"),
                Status::SoftFail => ("fail", "warning"),
                Status::NotEvaluated | Status::Pass => ("open", "none"),
            };
            to_bytes(&json!({
                "ruleId": rule.id, "ruleIndex": index, "kind": kind, "level": level,
                "message": message(&format!("run {}: {}", run_name(&run.recording), result.explanation)),
                "locations": [location(&run.recording.source, None)],
                "properties": {"status": result.status, "run": run.recording.run.id, "index": run.recording.index, "calls": result.calls},
            }))
        });
        results.collect()
    }

    fn add(&mut self, results: Self::Prepared, out: &mut dyn Write) -> io::Result<()> {
        for result in results? {
            out.write_all(if std::mem::replace(&mut self.has_results, true) { b",\n" } else { b"\n" })?;
            out.write_all(&result)?;
        }
        Ok(())
    }

    fn finish(&mut self, summary: &Summary<'_>, out: &mut dyn Write) -> io::Result<()> {
        let rules = summary.rules.iter().map(|tally| {
            let (rule, statement) = (tally.rule, tally.rule.statement.to_string());
            json!({"id": rule.id, "shortDescription": message(rule.why.as_deref().unwrap_or(&statement)), "fullDescription": message(&statement)})
        });
        // A rule may be written twice, and a log may not describe one twice.
        let numbered = rules.enumerate().map(|(index, mut rule)| {
            rule.as_object_mut().map(|rule| rule.insert("properties".into(), json!({"index": index})));
            rule
        });
        let errors = summary.remarks.errors.iter().map(|error| {
            json!({"level": "error", "message": message(&error.message), "locations": [location(&error.source, error.line)]})
        });
        let tool = json!({"driver": {"name": "upheld", "version": env!("CARGO_PKG_VERSION"), "rules": numbered.collect::<Vec<_>>()}});
        let undecided = summary.why_undecided().map(|why| json!({"level": "error", "message": message(&why)}));
        let errors: Vec<Value> = errors.chain(undecided).collect();
        let invocations = json!([{"executionSuccessful": errors.is_empty(), "toolExecutionNotifications": errors}]);
        let parts: [&[u8]; 5] =
            [b"\n],\n\"tool\":", &to_bytes(&tool)?, b",\n\"invocations\":", &to_bytes(&invocations)?, b"}]}\n"];
        out.write_all(&parts.concat())
    }
}

/// In a plain-text message, braces would be placeholders and square brackets a link. A backslash before
/// the bracket could itself be escaped by the text, so a space breaks the link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn location(source: &str, line: Option<usize>) -> Value {
    let path = utf8_percent_encode(&source.replace(MAIN_SEPARATOR, "/"), RESERVED).to_string();
    let uri = if Path::new(source).is_absolute() { format!("file:///{}", path.trim_start_matches('/')) } else { path };
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line.unwrap_or(1).max(1)}}})
}
