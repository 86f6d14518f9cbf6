//! From text to a tree, and looking into a tree that may not be valid.

use upheld_model::json::{Cursor, JsonError, Kind};
use upheld_model::yaml::{self, Content, Node};
use upheld_model::{Diagnostic, Text, Value, limits};

use crate::grammar;

pub(crate) fn root(source: &str) -> Result<Node, Diagnostic> {
    if source.len() > limits::CONTRACT_BYTES {
        let message = format!("the document is larger than {} MiB, the limit", limits::CONTRACT_BYTES >> 20);
        return Err(Diagnostic::new("limit", 0..0, message));
    }
    // A YAML parser refuses or misreads a little of JSON, such as a long key or a raw U+007F.
    let root = json_root(source).map_or_else(|| yaml::parse(source), Ok)?;
    check_writable(&root)?;
    Ok(root)
}

fn json_root(source: &str) -> Option<Node> {
    let mut cursor = Cursor::new(source);
    cursor.eat("\u{feff}");
    let start = cursor.offset();
    // This first pass refuses duplicate keys and deep nesting.
    cursor.value().and_then(|_| cursor.finish()).ok()?;
    cursor.seek(start);
    json_node(&mut cursor).ok()
}

fn json_node(cursor: &mut Cursor<'_>) -> Result<Node, JsonError> {
    let kind = cursor.kind()?;
    let start = next_token(cursor);
    let content = match kind {
        Kind::Array => {
            let mut items = Vec::new();
            cursor.array(|cursor| json_node(cursor).map(|item| items.push(item)))?;
            Content::List(items.into())
        }
        Kind::Object => {
            let (mut entries, mut key_start) = (Vec::new(), next_key(cursor));
            cursor.object(|cursor, key| {
                let (key, key_span) = (Text::new(key), key_start..cursor.offset() - ":".len());
                entries.push(yaml::Entry { key, key_span, value: json_node(cursor)? });
                key_start = next_key(cursor);
                Ok(())
            })?;
            Content::Map(entries.into())
        }
        _ => Content::Scalar(cursor.value()?),
    };
    Ok(Node { span: start..cursor.offset(), content })
}

fn next_token(cursor: &Cursor<'_>) -> usize {
    cursor.offset() + cursor.rest().len() - cursor.rest().trim_ascii_start().len()
}

/// Where the next key starts, if one follows.
fn next_key(cursor: &Cursor<'_>) -> usize {
    cursor.offset() + cursor.rest().find(['"', '}']).unwrap_or_default()
}

/// Every document must have a JSON mirror.
fn check_writable(node: &Node) -> Result<(), Diagnostic> {
    match &node.content {
        Content::Scalar(Value::NonFinite) => {
            Err(Diagnostic::new("wrong-type", node.span.clone(), "NaN and infinity have no form in JSON"))
        }
        Content::Scalar(_) => Ok(()),
        Content::List(items) => items.iter().try_for_each(check_writable),
        Content::Map(entries) => entries.iter().try_for_each(|entry| check_writable(&entry.value)),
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
