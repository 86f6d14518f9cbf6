//! Holds a tree to the grammar.

use std::fmt;

use chrono::{DateTime, Timelike};
use upheld_model::text::{folded, nearest, safe};
use upheld_model::yaml::{self, Content, Node};
use upheld_model::{Diagnostic, Span, Value};

use crate::grammar::{ENFORCED_IN_ACTION, FORBIDDEN, Field, ROOT, Shape};
use crate::read::{map, member};
use crate::report::SCHEMA_INVALID;
use crate::{Entry, Report, VERSION};

const MISSING_SUBFIELD: &str = "E_MISSING_REQUIRED_SUBFIELD";
const NEAR_MISS: &str = "L_NEAR_MISS_KEY";

/// A JSON Pointer, which is spelled out only for a problem.
enum Pointer<'a> {
    Root,
    Key(&'a Pointer<'a>, &'a str),
    Index(&'a Pointer<'a>, usize),
}

impl fmt::Display for Pointer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Key(parent, key) => write!(f, "{parent}/{}", key.replace('~', "~0").replace('/', "~1")),
            Self::Index(parent, index) => write!(f, "{parent}/{index}"),
        }
    }
}

/// The standard rules out reading another version as well as one can, so this error stands alone.
pub(crate) fn other_version(root: &Node) -> Option<Entry> {
    let node = root.get("contract_version")?;
    let version = node.string().ok().filter(|version| is_version(version) && *version != VERSION)?;
    let message = format!("the document is of version `{}`, and this program reads {VERSION}", safe(version));
    let help = format!(
        "this is the standard's version, not the app's: migrate the document to {VERSION} as the standard's changelog \
         describes"
    );
    Some(Entry::new("E_VERSION_MISMATCH", "/contract_version", &node.span, message).with_help(help))
}

pub(crate) fn check(root: &Node, report: &mut Report) {
    if root.content == Content::Scalar(Value::Null) {
        return report.errors.push(Entry::new(SCHEMA_INVALID, "", &root.span, "the document is empty"));
    }
    check_shape(root, &Shape::Map(ROOT), &Pointer::Root, report);
    for (keys, reason) in FORBIDDEN {
        for yaml::Entry { key, key_span, .. } in keys.iter().filter_map(|key| member(root, key)) {
            let message = format!("`{key}` is forbidden at the root");
            report.errors.push(Entry::new("E_FORBIDDEN_FIELD", format!("/{key}"), key_span, message).with_help(reason));
        }
    }
}

fn check_shape(node: &Node, shape: &Shape, at: &Pointer<'_>, report: &mut Report) {
    match (shape, &node.content) {
        (Shape::List(each), Content::List(items)) => {
            for (index, item) in items.iter().enumerate() {
                check_shape(item, each, &Pointer::Index(at, index), report);
            }
        }
        (Shape::MapOf(each), Content::Map(entries)) => {
            for entry in entries.iter() {
                check_shape(&entry.value, each, &Pointer::Key(at, &entry.key), report);
            }
        }
        (Shape::Map(fields), Content::Map(entries)) => {
            for field in *fields {
                check_field(node, field, &Pointer::Key(at, field.key), report);
            }
            lint_keys(entries, fields.iter().map(|field| field.key), at, report);
        }
        (Shape::Open(keys), Content::Map(entries)) => lint_keys(entries, keys.iter().copied(), at, report),
        (Shape::List(_), _) => report.errors.push(wrong_type(node, "a list", "[]", at)),
        (Shape::Map(_) | Shape::MapOf(_) | Shape::Open(_), _) => {
            report.errors.push(wrong_type(node, "a map", "{}", at))
        }
        (_, Content::Scalar(Value::String(text))) => {
            report.errors.extend(wrong_text(text, shape, &node.span).map(|wrong| Entry::at(at, wrong)));
        }
        (_, content) => {
            let wrong = Diagnostic { code: SCHEMA_INVALID, ..node.expected("a string") };
            let wrong = match (shape, content) {
                (Shape::OneOf(names), _) => wrong.suggesting("", names.iter().copied()),
                (Shape::Version, _) => wrong.with_help(format!("write `{VERSION}`")),
                (_, Content::Scalar(Value::Bool(_) | Value::Number(_))) => wrong.with_help("put it in quotes"),
                _ => wrong,
            };
            report.errors.push(Entry::at(at, wrong));
        }
    }
}

fn check_field(parent: &Node, field: &Field, at: &Pointer<'_>, report: &mut Report) {
    let key = field.key;
    let is_subfield = !matches!(at, Pointer::Key(Pointer::Root, _));
    let may_not_be_empty = is_subfield && matches!(field.shape, Shape::NonEmptyText | Shape::Timestamp);
    match parent.get(key) {
        Some(node) if may_not_be_empty && node.string().is_ok_and(|text| text.is_empty()) => {
            report.errors.push(Entry::new(MISSING_SUBFIELD, at, &node.span, format!("`{key}` is empty")));
        }
        Some(node) => check_shape(node, &field.shape, at, report),
        None if field.is_required => {
            let code = if is_subfield { MISSING_SUBFIELD } else { "E_MISSING_REQUIRED_KEY" };
            let first = map(parent).and_then(<[_]>::first).map_or(&parent.span, |entry| &entry.key_span);
            report.errors.push(Entry::new(code, at, first, format!("`{key}` is missing")));
        }
        None => {}
    }
}

fn wrong_type(node: &Node, wanted: &str, empty: &str, at: &Pointer<'_>) -> Entry {
    let wrong = Entry::at(at, Diagnostic { code: SCHEMA_INVALID, ..node.expected(wanted) });
    let is_null = node.content == Content::Scalar(Value::Null);
    if is_null { wrong.with_help(format!("an empty one is written `{empty}`")) } else { wrong }
}

fn wrong_text(text: &str, shape: &Shape, span: &Span) -> Option<Diagnostic> {
    let is_no = |wanted| Diagnostic::new(SCHEMA_INVALID, span.clone(), format!("`{}` is no {wanted}", safe(text)));
    match shape {
        Shape::NonEmptyText if text.is_empty() => Some(Diagnostic::new(SCHEMA_INVALID, span.clone(), "an empty name")),
        Shape::Version if !is_version(text) => Some(is_no("semantic version").with_help(format!("write `{VERSION}`"))),
        Shape::Timestamp if !is_timestamp(text) => {
            Some(is_no("RFC 3339 timestamp").with_help("give a date, a time and an offset, as in 2026-06-13T09:30:00Z"))
        }
        Shape::OneOf(names) if !names.contains(&text) => {
            Some(is_no("value that is allowed here").suggesting(text, names.iter().copied()))
        }
        _ => None,
    }
}

/// The pattern of the standard's schema, which is a little unlike semver's own.
fn is_version(text: &str) -> bool {
    let (numbers, suffix) = text.split_once(['-', '+']).unwrap_or((text, "0"));
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    numbers.split('.').count() == 3
        && numbers.split('.').all(is_number)
        && !suffix.is_empty()
        && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
}

/// chrono also takes a space for the `T`, U+2212 for a minus and a leap second in any minute. JSON Schema does not.
fn is_timestamp(text: &str) -> bool {
    let time = DateTime::parse_from_rfc3339(text).map(|time| time.naive_utc());
    text.bytes().all(|byte| byte.is_ascii_graphic())
        && time.is_ok_and(|time| time.nanosecond() < 1_000_000_000 || (time.hour(), time.minute()) == (23, 59))
}

/// An unknown key is valid and does nothing, so a misspelt one silently drops what it was meant to declare.
fn lint_keys<'a>(
    entries: &[yaml::Entry],
    known: impl Iterator<Item = &'a str> + Clone,
    at: &Pointer<'_>,
    report: &mut Report,
) {
    let mut unknown = entries.iter().filter(|entry| known.clone().all(|key| key != entry.key)).peekable();
    if unknown.peek().is_none() {
        return;
    }
    let absent: Vec<&str> = known.clone().filter(|key| entries.iter().all(|entry| entry.key != *key)).collect();
    for yaml::Entry { key, key_span, .. } in unknown {
        if let Some(near) = meant(key, &absent) {
            let message = format!("the unknown key `{}` does nothing", safe(key));
            let lint = Entry::new(NEAR_MISS, Pointer::Key(at, key), key_span, message);
            report.lints.push(lint.with_help(format!("did you mean `{near}`?")));
        }
    }
}

/// Extensions are welcome, so the match must be close: `outputs` is no slip for `inputs`.
fn meant<'a>(key: &str, known: &[&'a str]) -> Option<&'a str> {
    let is_close = |near: &&str| strsim::osa_distance(&folded(&safe(key)), &folded(near)) <= 1 + near.len() / 8;
    nearest(key, known.iter().copied()).filter(is_close)
}

/// Whether a lint is about a misspelt field that would have restricted an action.
pub(crate) fn drops_a_restriction(lint: &Entry) -> bool {
    let key = lint.path.strip_prefix("/actions/").and_then(|rest| rest.split_once('/'));
    lint.code == NEAR_MISS && key.is_some_and(|(_, key)| meant(key, &ENFORCED_IN_ACTION).is_some())
}
