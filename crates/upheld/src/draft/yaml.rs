//! A draft as a commented contract.

use std::fmt::Write;

use upheld_aoc::write::{yaml, yaml_string};
use upheld_model::text::{counted, escaped};
use upheld_model::{Text, Value};

use super::Draft;

/// YAML allows these nowhere, not even in a comment.
const NONCHARACTERS: [char; 2] = ['\u{fffe}', '\u{ffff}'];

impl Draft {
    /// A contract that loads as it stands, provided that there is a rule.
    pub fn to_yaml(&self) -> String {
        let mut out = format!(
            "# Drafted from {}. It shows what the agent did, which may not be what it should do: read each rule.\n\
             # A rule's count leaves out the runs in which it had nothing to judge.\nupheld: 1\n",
            counted(self.runs, "run")
        );
        for (key, value) in self.sections.as_map().into_iter().flat_map(|map| map.iter()) {
            let _ = write!(out, "\n# {}\n{}", purpose(key), section(key, value));
        }
        out.push_str("\nrules:");
        for rule in &self.rules {
            let support = escaped(&rule.support).replace(NONCHARACTERS, "\u{fffd}");
            let (id, check) = (yaml_string(&rule.id), code(&key_first(rule.statement.to_string())));
            let _ = write!(out, "\n  # {support}\n  - id: {id}\n    check: {check}\n");
        }
        if self.rules.is_empty() { out + " []\n" } else { out }
    }
}

fn purpose(section: &str) -> &'static str {
    match section {
        "failed_when" => {
            "How a result shows that its call failed. Any other result counts as a success, so add what is missing."
        }
        "refused_when" => "Failures that seem to have had no effect, so that a retry is no repeat. Make sure of that.",
        "groups" => "Tools whose names a rule would take for a pattern or a group.",
        _ => "The records that `sum` and `matches` read.",
    }
}

fn section(key: &Text, value: &Value) -> String {
    match value.as_str() {
        Some(condition) => {
            let lines = condition.replace(" || ", "\n  || ").replace(") && result_text", ")\n  && result_text");
            format!("{key}: >-\n  {}\n", lines.replace(" && !result_text", "\n  && !result_text"))
        }
        None => yaml(&Value::Map([(key.clone(), value.clone())].into_iter().collect())),
    }
}

/// A once-per-key rule as the manual writes it, with the limit last.
fn key_first(statement: String) -> String {
    match statement.strip_suffix(')').and_then(|open| open.rsplit_once(r#"", at_most=1, per=""#)) {
        Some((tool, options)) => format!(r#"{tool}", per="{options}, at_most=1)"#),
        None => statement,
    }
}

/// A statement goes without quotes wherever YAML would leave it whole.
fn code(statement: &str) -> String {
    let is_plain = !statement.contains(": ") && !statement.contains(" #") && !statement.contains(NONCHARACTERS);
    if is_plain { statement.to_owned() } else { yaml_string(statement) }
}
