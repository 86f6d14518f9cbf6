//! `list_rules` and `validate_aoc`: the tools that read no run.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};
use upheld::Statement;
use upheld::aoc::{DocumentFile, Validation};
use upheld::catalogue::{RULES, RuleKind};
use upheld::model::text::safe;

use super::rows::spellings;
use super::{Answer, Request, bounded, merged, root};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListRules {
    /// One rule to describe in full, with its parameters.
    name: Option<String>,
}

impl Request for ListRules {
    const NAME: &str = "list_rules";
    const DESCRIPTION: &str = "List the rules that a statement can name, each with when it holds and an example.";

    fn answer(self) -> Answer {
        let Some(name) = self.name else {
            return Ok(json!({ "rules": RULES.iter().map(|kind| outline(kind)).collect::<Vec<_>>() }));
        };
        let kind = RuleKind::named(&name).ok_or_else(|| format!("unknown rule `{}`", safe(&name)))?;
        let parameters = kind.all_params().map(|param| {
            json!({ "name": param.name, "type": param.kind.describe(), "required": param.is_required(), "doc": param.doc })
        });
        let details = json!({ "details": kind.details, "parameters": parameters.collect::<Vec<_>>() });
        Ok(json!({ "rules": [merged(outline(kind), details)] }))
    }
}

fn outline(kind: &RuleKind) -> Value {
    json!({
        "name": kind.name,
        "family": kind.family.name(),
        "signature": kind.signature(),
        "holds_when": kind.summary,
        "example": Statement::parse(kind.example).ok().map(|example| spellings(&example, true)),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ValidateAoc {
    /// A document in YAML or JSON, or a folder of them.
    path: Option<String>,
    /// A document's text, in place of `path`.
    text: Option<String>,
}

impl Request for ValidateAoc {
    const NAME: &str = "validate_aoc";
    const DESCRIPTION: &str = "Validate an Open Agent Contracts document. Gives its errors, findings and lints, each \
        with its line, and its conformance level.";

    fn answer(self) -> Answer {
        let validation = match (self.path, self.text) {
            (Some(path), None) => Validation::of_paths(&[root::inside(&path)?.into()]),
            (None, Some(text)) => DocumentFile::new("<text>", text).into(),
            _ => return Err("give either `path` or `text`".into()),
        };
        Ok(merged(bounded(serde_json::to_value(&validation)?), json!({ "verdict": validation.verdict() })))
    }
}
