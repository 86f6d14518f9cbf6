//! The eight-key shape, and the mirror between YAML and JSON.

use serde_json::value::RawValue;
use upheld_model::yaml::{Content, Node};
use upheld_model::{Map, Number, Value};

use crate::{Report, examine, read, write};

const DEFAULT_ANTI_CLAIMS: [&str; 4] = [
    "This document describes boundaries. By itself it enforces none of them.",
    "It is no certificate of safety, readiness or compliance.",
    "It grants no permission, and no right to pass on a user's credentials.",
    "Its receipts do not replace an audit log.",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
}

/// A document without errors, with its default filled in. Key order, strings, numbers and unknown keys are kept.
pub fn normalize(source: &str, syntax: Syntax) -> Result<String, Report> {
    let root = read::root(source)?;
    let report = examine(&root);
    if !report.errors.is_empty() {
        return Err(report);
    }
    let tree = with_defaults(as_spelled(&root, source));
    Ok(match syntax {
        Syntax::Json => write::json(&tree),
        Syntax::Yaml => write::yaml(&tree),
    })
}

pub(crate) fn with_defaults(tree: Value) -> Value {
    let Some(root) = tree.as_map().filter(|root| root.get("anti_claims").is_none()) else { return tree };
    let default = || ("anti_claims".into(), DEFAULT_ANTI_CLAIMS.into_iter().map(Value::from).collect());
    let entries = root.iter().flat_map(|entry| [Some(entry.clone()), (entry.0 == "receipts").then(default)]);
    entries.flatten().collect::<Map>().into()
}

/// A tree for the writers alone. A `Number` forgets that it was `1.0`, which is another type than `1` to many readers,
/// so each one that JSON can spell as the source does is carried as its text.
fn as_spelled(node: &Node, source: &str) -> Value {
    match &node.content {
        Content::Scalar(Value::Number(number)) => {
            let is_same = |text: &&str| text.parse::<Number>().is_ok_and(|spelled| spelled == *number);
            let is_json = |text: &&str| serde_json::from_str::<&RawValue>(text).is_ok();
            let spelling = source.get(node.span.clone()).filter(is_same).filter(is_json);
            spelling.map_or_else(|| number.clone().into(), |text| Value::OutOfRange(text.into()))
        }
        Content::Scalar(value) => value.clone(),
        Content::List(items) => items.iter().map(|item| as_spelled(item, source)).collect(),
        Content::Map(entries) => {
            entries.iter().map(|entry| (entry.key.clone(), as_spelled(&entry.value, source))).collect::<Map>().into()
        }
    }
}
