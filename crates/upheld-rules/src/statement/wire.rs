//! The JSON form of a rule: `{"check": "tool_cardinality", "tool": "issue_refund", "max": 1, "soft": false}`.

use upheld_model::text::safe;
use upheld_model::yaml::Node;
use upheld_model::{Diagnostic, Map, Text, Value};

use super::{Argument, Given, Related, Statement};
use crate::catalogue::{Family, ParamKind, RULES, RuleKind, SOFT};

impl Statement {
    pub fn wire(&self) -> Value {
        let mut members: Vec<_> = self.kind.wire.iter().map(|(key, word)| (*key, Value::from(*word))).collect();
        for Argument { param, given, .. } in self.ordered().filter(|argument| argument.param.name != SOFT.name) {
            members.push(match given {
                Given::Value(value) => (param.wire, value.clone()),
                Given::Related(related) if param.kind == ParamKind::Related => (param.wire, related.wire()),
                Given::Related(related) => (param.wire, Map::from_iter([("related", related.wire())]).into()),
            });
        }
        if self.is_soft() || matches!(self.kind.family, Family::Trace | Family::Constraint) {
            members.push((SOFT.wire, self.is_soft().into()));
        }
        Map::from_iter(members).into()
    }

    pub fn from_wire(spec: &Value) -> Result<Self, Diagnostic> {
        Self::from_wire_node(&Node::from_value(spec, &(0..0)))
    }

    pub(crate) fn from_wire_node(spec: &Node) -> Result<Self, Diagnostic> {
        let kind = kind_of(spec)?;
        let known = kind.wire.iter().map(|(key, _)| *key).chain(kind.all_params().map(|param| param.wire));
        spec.only_keys(&known.collect::<Vec<_>>())?;
        let mut statement = Self { kind, arguments: Vec::new(), span: spec.span.clone() };
        for param in kind.all_params() {
            let Some(node) = spec.get(param.wire) else { continue };
            let given = match (param.kind, node.get("related")) {
                (ParamKind::Related, _) => Given::Related(Related::from_wire(node)?),
                (ParamKind::Bound, Some(related)) => {
                    node.only_keys(&["related"])?;
                    Given::Related(Related::from_wire(related)?)
                }
                _ => Given::Value(node.to_value()),
            };
            statement.set(param, given, node.span.clone())?;
        }
        statement.complete()
    }
}

/// The rule whose telling members the spec has. Where several fit, the one with the most.
fn kind_of(spec: &Node) -> Result<&'static RuleKind, Diagnostic> {
    spec.entries()?;
    let has =
        |(key, word): &(&str, &str)| spec.get(key).is_some_and(|node| node.string().is_ok_and(|text| text == word));
    if let Some(kind) = RULES.iter().filter(|kind| kind.wire.iter().all(has)).max_by_key(|kind| kind.wire.len()) {
        return Ok(kind);
    }
    let check = spec.require("check")?;
    let name = check.string()?;
    let unknown = Diagnostic::new("unknown-rule", check.span.clone(), format!("unknown check `{}`", safe(name)));
    let wire_name = |kind: &RuleKind| kind.wire.iter().find(|(key, _)| *key == "check").map(|(_, word)| *word);
    Err(match RuleKind::named(name).and_then(wire_name) {
        Some(word) => unknown.with_help(format!("in the wire form, this rule is `{word}`")),
        None => unknown.suggesting(name, RULES.iter().copied().filter_map(wire_name)),
    })
}

impl Related {
    fn wire(&self) -> Value {
        let members = [("resource", &self.resource), ("field", &self.field), ("on", &self.on)];
        members.into_iter().map(|(key, name)| (key, name.clone().into())).collect::<Map>().into()
    }

    fn from_wire(node: &Node) -> Result<Self, Diagnostic> {
        node.only_keys(&["resource", "field", "on"])?;
        let name = |key| -> Result<Text, Diagnostic> { node.require(key)?.string().cloned() };
        Ok(Self { resource: name("resource")?, field: name("field")?, on: name("on")? })
    }
}
