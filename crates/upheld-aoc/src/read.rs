//! From text to a tree, and looking into a tree that may not be valid.

use upheld_model::json::Cursor;
use upheld_model::yaml::{self, Content, Node};
use upheld_model::{Diagnostic, Text, Value, limits};

use crate::grammar;

pub(crate) fn root(source: &str) -> Result<Node, Diagnostic> {
    if source.len() > limits::CONTRACT_BYTES {
        let message = format!("the document is larger than {} MiB, the limit", limits::CONTRACT_BYTES >> 20);
        return Err(Diagnostic::new("limit", 0..0, message));
    }
    let root = match (yaml::parse(source), json_object(source)) {
        (Ok(root), Some(json)) if root.to_value() == json => root,
        // YAML gives the positions, but refuses or misreads a little of JSON, such as a raw U+007F.
        (_, Some(json)) => Node::from_value(&json, &(0..0)),
        (root, None) => root?,
    };
    check_writable(&root, &mut 0)?;
    Ok(root)
}

fn json_object(source: &str) -> Option<Value> {
    let text = Some(source.trim_start_matches('\u{feff}')).filter(|text| text.trim_ascii_start().starts_with('{'))?;
    let mut cursor = Cursor::new(text);
    cursor.value().ok().filter(|_| cursor.rest().trim_ascii_start().is_empty())
}

/// Every document must have a JSON mirror, of a bounded size.
fn check_writable(node: &Node, bytes: &mut usize) -> Result<(), Diagnostic> {
    if *bytes > limits::ALIASED_BYTES {
        let message = format!("aliases expand to more than {} MiB of text, the limit", limits::ALIASED_BYTES >> 20);
        return Err(Diagnostic::new("limit", node.span.clone(), message));
    }
    match &node.content {
        Content::Scalar(Value::NonFinite) => {
            Err(Diagnostic::new("wrong-type", node.span.clone(), "NaN and infinity have no form in JSON"))
        }
        Content::Scalar(value) => {
            *bytes += value.as_str().map_or(0, str::len);
            Ok(())
        }
        Content::List(items) => items.iter().try_for_each(|item| check_writable(item, bytes)),
        Content::Map(entries) => entries.iter().try_for_each(|entry| {
            *bytes += entry.key.len();
            check_writable(&entry.value, bytes)
        }),
    }
}

/// Whether a text may have been meant as a document, however broken. It is false only for plainly another thing.
pub fn resembles_document(source: &str) -> bool {
    const TELLING: [&str; 2] = ["contract_version", "human_ask"];
    let Ok(root) = root(source) else {
        return TELLING.iter().chain(&["effect_class"]).any(|key| source.contains(key));
    };
    root.one_or_many().iter().any(|root| {
        let required = grammar::ROOT.iter().filter(|field| field.is_required && root.get(field.key).is_some());
        TELLING.iter().any(|key| root.get(key).is_some()) || required.count() >= 2
    })
}

/// Unlike [`Node::items`], this does not take null for a list.
pub(crate) fn list(node: &Node) -> Option<&[Node]> {
    if let Content::List(items) = &node.content { Some(items) } else { None }
}

/// Unlike [`Node::entries`], this does not take null for a map.
pub(crate) fn map(node: &Node) -> Option<&[yaml::Entry]> {
    if let Content::Map(entries) = &node.content { Some(entries) } else { None }
}

pub(crate) fn member<'a>(node: &'a Node, key: &str) -> Option<&'a yaml::Entry> {
    map(node)?.iter().find(|entry| entry.key == key)
}

pub(crate) fn items_of<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    node.get(key).and_then(list).unwrap_or_default()
}

pub(crate) fn text_of<'a>(node: &'a Node, key: &str) -> Option<&'a Text> {
    node.get(key)?.string().ok()
}
