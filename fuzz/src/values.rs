//! JSON, held to `serde_json`, and YAML.

use serde::de::IgnoredAny;
use serde_json::Value as Theirs;
use upheld::model::json::{self, Cursor, JsonErrorKind};
use upheld::model::yaml::{self, Content, Node};
use upheld::model::{Value, limits};

use crate::support::{assert_printable, may_be_non_finite};

pub(crate) fn json(text: &str) {
    let (parsed, skipped) = (json::parse(text), json::read(text, |cursor| cursor.skip()));
    let raw = json::read(text, |cursor| cursor.raw().map(|raw| raw.text().len()));
    let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
    for error in [parsed.as_ref().err(), skipped.as_ref().err(), raw.as_ref().err()] {
        if let Some(error) = error {
            assert!(!(is_json && error.is_syntax()), "refused JSON: {error}");
            assert!(error.offset <= text.len());
            assert_printable(&error.to_string());
        } else {
            assert!(is_json || may_be_non_finite(text), "took what is no JSON");
        }
    }
    let Ok(value) = parsed else {
        let is_too_deep = parsed.is_err_and(|error| error.kind == JsonErrorKind::TooDeep);
        assert!(!is_too_deep || text.matches(['[', '{']).count() > limits::NESTING);
        return;
    };
    assert_eq!((skipped, raw), (Ok(()), Ok(text.trim_ascii().len())));
    if let Ok(theirs) = serde_json::from_str::<Theirs>(text) {
        assert!(agrees(&value, &theirs), "{value} is not {theirs}");
        assert_eq!(Cursor::new(text).raw().unwrap().string().as_deref(), theirs.as_str());
        assert_eq!(json::parse_lenient(&value.to_string()).unwrap().to_string(), value.to_string());
    }
}

fn agrees(ours: &Value, theirs: &Theirs) -> bool {
    match (ours, theirs) {
        (Value::Null, Theirs::Null) => true,
        (Value::Bool(ours), Theirs::Bool(theirs)) => ours == theirs,
        (Value::String(ours), Theirs::String(theirs)) => ours == theirs,
        (Value::Number(ours), Theirs::Number(theirs)) => {
            let (ours, theirs) = (ours.to_string().parse::<f64>().unwrap(), theirs.as_f64().unwrap());
            (ours - theirs).abs() <= theirs.abs() * 1e-14 + f64::MIN_POSITIVE
        }
        (Value::List(ours), Theirs::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| agrees(ours, theirs))
        }
        (Value::Map(ours), Theirs::Object(theirs)) => {
            ours.len() == theirs.len() && ours.iter().all(|(key, ours)| agrees(ours, &theirs[key.as_str()]))
        }
        _ => false,
    }
}

pub(crate) fn yaml(text: &str) {
    match yaml::parse(text) {
        Ok(root) => {
            assert_placed(&root, text);
            let value = root.to_value();
            if value.as_map().is_some() && value.is_exact() {
                let again = upheld::aoc::write::yaml(&value);
                assert_eq!(yaml::parse(&again).map(|root| root.to_value()), Ok(value), "{again}");
            }
        }
        Err(error) => {
            assert!(text.get(error.span.clone()).is_some(), "{error:?}");
            assert_printable(&error.message);
        }
    }
}

fn assert_placed(node: &Node, text: &str) {
    assert!(text.get(node.span.clone()).is_some(), "{node:?}");
    match &node.content {
        Content::Scalar(_) => {}
        Content::List(items) => items.iter().for_each(|item| assert_placed(item, text)),
        Content::Map(entries) => entries.iter().for_each(|entry| assert_placed(&entry.value, text)),
    }
}
