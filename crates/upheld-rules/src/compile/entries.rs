//! The items of a contract's `rules`.

use upheld_model::text::safe;
use upheld_model::yaml::{Content, Entry, Node};
use upheld_model::{Diagnostic, Text, Value};

use super::conditions::Written;
use super::{Builder, Heading, locate};
use crate::catalogue::SOFT;
use crate::rules::tool_call_satisfies;
use crate::statement::{Given, Statement};

/// The keys of an item that is a map.
pub const RULE_KEYS: &[&str] = &["id", "why", "soft", "on_violation", "check", "tool", "require", "when"];

impl Builder {
    pub(super) fn entry(&mut self, entry: &Node, source: &str) -> Result<(), Diagnostic> {
        let check = &match &entry.content {
            Content::Scalar(Value::String(_)) => entry.clone(),
            Content::Map(_) => check_of(entry, source)?,
            _ => return Err(entry.expected("a statement, or a map with `check` or `require`")),
        };
        let text = check.string().ok();
        let located = |error| match text {
            Some(text) => locate::in_scalar(error, text, &check.span, source),
            None => error,
        };
        let mut statement =
            text.map_or_else(|| Statement::from_wire_node(check), |text| Statement::parse(text)).map_err(located)?;
        let id = match entry.get("id") {
            Some(id) => self.claim(id)?,
            None => text.map_or_else(|| statement.to_string().into(), |text| text.trim().into()),
        };
        match entry.get("soft") {
            Some(soft) if soft.flag()? => statement.replace(&SOFT, Given::Value(true.into())),
            Some(soft) if statement.is_soft() => {
                let message = "`soft` is false here, but true in the rule's statement";
                return Err(Diagnostic::new("invalid-argument", soft.span.clone(), message));
            }
            _ => {}
        }
        let why = entry.get("why").map(Node::string).transpose()?.map(|why| why.trim().into());
        let asks = match entry
            .get("on_violation")
            .map(|node| Ok::<_, Diagnostic>((node.string()?.as_str(), node)))
            .transpose()?
        {
            None | Some(("deny", _)) => false,
            Some(("ask", _)) => true,
            Some((_, node)) => return Err(node.expected("`deny` or `ask`")),
        };
        self.compile(Heading { id, why, asks }, statement, text.map_or(source, Text::as_str)).map_err(located)
    }

    fn claim(&mut self, id: &Node) -> Result<Text, Diagnostic> {
        let text = id.string()?;
        if text.trim().is_empty() {
            return Err(Diagnostic::new("invalid-id", id.span.clone(), "a rule's `id` cannot be empty"));
        }
        if !self.ids.insert(text.clone()) {
            return Err(Diagnostic::new(
                "duplicate-id",
                id.span.clone(),
                format!("two rules have the id `{}`", safe(text)),
            ));
        }
        Ok(text.clone())
    }
}

/// A map's `check`, or the wire form that its `tool`, `require` and `when` stand for.
fn check_of(entry: &Node, source: &str) -> Result<Node, Diagnostic> {
    entry.only_keys(RULE_KEYS).map_err(|error| explain_colon(entry, error))?;
    let mut parts: Vec<Entry> = entry
        .entries()?
        .iter()
        .filter(|part| matches!(part.key.as_str(), "tool" | "require" | "when"))
        .cloned()
        .collect();
    match (entry.get("check"), parts.first()) {
        (_, None) => entry.require("check").cloned(),
        (Some(_), Some(Entry { key, key_span, .. })) => {
            let error =
                Diagnostic::new("unknown-key", key_span.clone(), format!("`{key}` cannot stand beside `check`"));
            Err(error.with_help("a rule has `check`, or else `tool`, `require` and an optional `when`"))
        }
        (None, Some(_)) => {
            entry.require("tool")?;
            entry.require("require")?;
            for part in parts.iter_mut().filter(|part| part.key != "tool") {
                part.value.content = Content::Scalar(Written::at(&part.value, source)?.text.into());
            }
            parts.iter_mut().filter(|part| part.key == "require").for_each(|part| part.key = "condition".into());
            let value = Node::from_value(&tool_call_satisfies::RULE.name.into(), &entry.span);
            parts.push(Entry { key: "check".into(), key_span: entry.span.clone(), value });
            Ok(Node { content: Content::Map(parts.into()), span: entry.span.clone() })
        }
    }
}

/// YAML splits an unquoted statement at `: `, and its first half then looks like an unknown key.
fn explain_colon(entry: &Node, error: Diagnostic) -> Diagnostic {
    if entry.entries().is_ok_and(|entries| entries.iter().any(|entry| entry.key.contains('('))) {
        error.with_help("a statement that holds `: ` needs quotes around it, or YAML reads it as a map")
    } else {
        error
    }
}
