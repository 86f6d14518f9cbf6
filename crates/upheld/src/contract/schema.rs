//! The JSON Schema of a contract file, for editors.

use serde_json::{Map, Value, json};
use upheld_model::yaml;
use upheld_rules::catalogue::{Param, ParamKind, RULES, RuleKind};

use crate::Contract;

impl Contract {
    /// The JSON Schema of a contract file.
    pub fn json_schema() -> Value {
        let outline = yaml::parse(include_str!("schema.yaml")).map(|root| json!(root.to_value()));
        let mut schema = outline.unwrap_or_default();
        if let Some(Value::Object(definitions)) = schema.get_mut("$defs") {
            let examples: Vec<&str> = RULES.iter().map(|kind| kind.example).collect();
            definitions.insert("statement".into(), json!({"type": "string", "examples": examples}));
            definitions
                .insert("wire".into(), json!({"anyOf": RULES.iter().copied().map(wire_form).collect::<Vec<_>>()}));
        }
        schema
    }
}

fn wire_form(kind: &RuleKind) -> Value {
    let telling = kind.wire.iter().map(|(key, word)| ((*key).to_owned(), json!({"const": word})));
    let params = kind.all_params().map(|param| (param.wire.to_owned(), parameter(param)));
    let required = kind.params.iter().filter(|param| param.is_required()).map(|param| param.wire);
    json!({
        "title": kind.name,
        "description": kind.summary,
        "type": "object",
        "additionalProperties": false,
        "required": kind.wire.iter().map(|(key, _)| *key).chain(required).collect::<Vec<_>>(),
        "properties": telling.chain(params).collect::<Map<_, _>>(),
    })
}

fn parameter(param: &Param) -> Value {
    let description = param.doc;
    let types: &[&str] = match param.kind {
        ParamKind::OneOf(words) => return json!({"description": description, "enum": words}),
        ParamKind::Any => return json!({"description": description}),
        ParamKind::Tools | ParamKind::ToolList | ParamKind::Paths | ParamKind::Fields => &["string", "array"],
        ParamKind::Sequence | ParamKind::Pairs => &["array"],
        ParamKind::Name | ParamKind::Path | ParamKind::Duration | ParamKind::Condition => &["string"],
        ParamKind::Count => &["integer"],
        ParamKind::Number => &["number"],
        ParamKind::Bound => &["number", "object"],
        ParamKind::Related | ParamKind::Filters => &["object"],
        ParamKind::Flag => &["boolean"],
        ParamKind::Schema => &["object", "boolean"],
    };
    json!({"description": description, "type": types})
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_schema_has_the_keys_that_a_contract_may_have() {
        let schema = Contract::json_schema();
        let keys = |pointer| {
            schema.pointer(pointer).unwrap().as_object().unwrap().keys().map(String::as_str).collect::<BTreeSet<_>>()
        };
        assert_eq!(keys("/properties"), super::super::file::keys().collect());
        assert_eq!(keys("/$defs/rule/properties"), upheld_rules::RULE_KEYS.iter().copied().collect());
    }
}
