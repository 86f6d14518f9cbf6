//! Strict YAML 1.2, as a tree that remembers where each part was written.
//!
//! Scalars follow the core schema, so `no` and `2024-05-15` are strings, and numbers keep every digit. A repeated
//! key, a second document and runaway aliases are errors.

use std::collections::BTreeMap;
use std::sync::Arc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, Tag};

use crate::text::safe;
use crate::{Diagnostic, Map, NumberError, Span, Text, Value, limits};

/// A value and its place in the source.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub span: Span,
    pub content: Content,
}

/// Shared, so that an anchor costs nothing until an alias uses it.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Scalar(Value),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: Text,
    pub key_span: Span,
    pub value: Node,
}

/// Parses one YAML document. An empty one is `null`.
pub fn parse(source: &str) -> Result<Node, Diagnostic> {
    let mut loader =
        Loader { source, parser: Parser::new_from_str(source), anchors: BTreeMap::new(), aliased: Extent::default() };
    let mut document = None;
    loop {
        match loader.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }, _) => {}
            (event, span) => match (loader.node(event, span, 0)?, &document) {
                (node, None) => document = Some(node),
                // A closing `---` with nothing after it.
                (node, Some(_)) if node.content == Content::Scalar(Value::Null) => {}
                (node, Some(_)) => return Err(syntax(node.span, "a second YAML document, where one is expected")),
            },
        }
    }
    Ok(document.unwrap_or(Node { span: 0..0, content: Content::Scalar(Value::Null) }))
}

impl Node {
    /// A value that was not written in a source: all its parts stand at `span`.
    pub fn from_value(value: &Value, span: &Span) -> Self {
        let entry = |(key, value): &(Text, Value)| Entry {
            key: key.clone(),
            key_span: span.clone(),
            value: Self::from_value(value, span),
        };
        let content = match value {
            Value::List(items) => Content::List(items.iter().map(|item| Self::from_value(item, span)).collect()),
            Value::Map(map) => Content::Map(map.iter().map(entry).collect()),
            scalar => Content::Scalar(scalar.clone()),
        };
        Self { span: span.clone(), content }
    }

    pub fn to_value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Map(entries) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.to_value())).collect::<Map>().into()
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().ok()?.iter().find(|entry| entry.key == key).map(|entry| &entry.value)
    }

    pub fn string(&self) -> Result<&Text, Diagnostic> {
        match &self.content {
            Content::Scalar(Value::String(text)) => Ok(text),
            _ => Err(self.expected("a string")),
        }
    }

    pub fn flag(&self) -> Result<bool, Diagnostic> {
        match &self.content {
            Content::Scalar(Value::Bool(flag)) => Ok(*flag),
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    /// The items of a list. A key with nothing after it is an empty one.
    pub fn items(&self) -> Result<&[Node], Diagnostic> {
        match &self.content {
            Content::List(items) => Ok(items),
            Content::Scalar(Value::Null) => Ok(&[]),
            _ => Err(self.expected("a list")),
        }
    }

    /// The items of a list, or else this one node.
    pub fn one_or_many(&self) -> &[Node] {
        if let Content::List(items) = &self.content { items } else { std::slice::from_ref(self) }
    }

    /// The entries of a map. A key with nothing after it is an empty one.
    pub fn entries(&self) -> Result<&[Entry], Diagnostic> {
        match &self.content {
            Content::Map(entries) => Ok(entries),
            Content::Scalar(Value::Null) => Ok(&[]),
            _ => Err(self.expected("a map")),
        }
    }

    /// Fails unless this is a map with no key outside `known`.
    pub fn only_keys(&self, known: &[&str]) -> Result<(), Diagnostic> {
        match self.entries()?.iter().find(|entry| !known.contains(&entry.key.as_str())) {
            None => Ok(()),
            Some(Entry { key, key_span, .. }) => {
                let unknown = Diagnostic::new("unknown-key", key_span.clone(), format!("unknown key `{}`", safe(key)));
                Err(unknown.suggesting(key, known.iter().copied()))
            }
        }
    }

    pub fn require(&self, key: &str) -> Result<&Node, Diagnostic> {
        self.get(key).ok_or_else(|| Diagnostic::new("missing-key", self.span.clone(), format!("`{key}` is missing")))
    }

    pub fn expected(&self, wanted: &str) -> Diagnostic {
        let found = match &self.content {
            Content::Scalar(value) => value.kind(),
            Content::List(_) => "a list",
            Content::Map(_) => "a map",
        };
        Diagnostic::new("wrong-type", self.span.clone(), format!("expected {wanted}, found {found}"))
    }

    /// Adds all that this holds to `total`, and gives how deep it goes.
    fn measure(&self, total: &mut Extent) -> usize {
        total.values += 1;
        let deepest = match &self.content {
            Content::Scalar(value) => {
                total.bytes += value.as_str().map_or(0, str::len);
                return 0;
            }
            Content::List(items) => items.iter().map(|item| item.measure(total)).max(),
            Content::Map(entries) => {
                total.bytes += entries.iter().map(|entry| entry.key.len()).sum::<usize>();
                entries.iter().map(|entry| entry.value.measure(total)).max()
            }
        };
        1 + deepest.unwrap_or(0)
    }
}

impl Entry {
    /// Fails at the first entry that repeats a key.
    pub fn distinct(entries: &[Entry]) -> Result<(), Diagnostic> {
        let mut seen = foldhash::HashSet::default();
        match entries.iter().find(|entry| !seen.insert(&entry.key)) {
            None => Ok(()),
            Some(Entry { key, key_span, .. }) => {
                Err(Diagnostic::new("duplicate-key", key_span.clone(), format!("duplicate key `{}`", safe(key))))
            }
        }
    }
}

#[derive(Default)]
struct Extent {
    values: usize,
    bytes: usize,
}

struct Loader<'a> {
    source: &'a str,
    parser: Parser<'a, granit_parser::StrInput<'a>>,
    anchors: BTreeMap<usize, Node>,
    aliased: Extent,
}

impl<'a> Loader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Diagnostic> {
        let end = self.source.len();
        loop {
            match self.parser.next_event() {
                Some(Ok((Event::Comment { .. }, _))) => {}
                Some(Ok((event, span))) => return Ok((event, span.byte_range().unwrap_or(end..end))),
                Some(Err(error)) => {
                    let at = error.marker().byte_offset().unwrap_or(end);
                    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
                        return Err(too_deep(at..at));
                    }
                    return Err(syntax(at..at, format!("invalid YAML: {}", crate::text::escaped(&error.info()))));
                }
                None => return Err(syntax(end..end, "the YAML is cut short")),
            }
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Diagnostic> {
        let anchor = event.anchor_id();
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            let unknown = syntax(span, format!("unknown YAML tag `{}`", safe(&tag.original())));
            return Err(unknown.with_help("put a text that starts with `!` in quotes"));
        }
        let node = match event {
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, span, depth),
            Event::Scalar { value, style, tag, .. } => {
                let value = scalar(&value, style, tag.as_deref());
                let value = value.map_err(|error| Diagnostic::new("limit", span.clone(), error.to_string()))?;
                Node { span, content: Content::Scalar(value) }
            }
            _ if depth >= limits::NESTING => return Err(too_deep(span)),
            Event::SequenceStart { .. } => self.list(span.start, depth + 1)?,
            Event::MappingStart { .. } => self.map(span.start, depth + 1)?,
            _ => return Err(syntax(span, "invalid YAML: expected a value")),
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Node, Diagnostic> {
        let node = self.anchors.get(&anchor).ok_or_else(|| syntax(span.clone(), "an alias inside its own anchor"))?;
        let height = node.measure(&mut self.aliased);
        if self.aliased.bytes > limits::ALIASED_BYTES {
            let message = format!("aliases expand to more than {} MiB of text, the limit", limits::ALIASED_BYTES >> 20);
            return Err(Diagnostic::new("limit", span, message));
        }
        if self.aliased.values > limits::ALIASED_VALUES {
            let message = format!("aliases expand to more than {} values, the limit", limits::ALIASED_VALUES);
            return Err(Diagnostic::new("limit", span, message));
        }
        if depth + height > limits::NESTING { Err(too_deep(span)) } else { Ok(node.clone()) }
    }

    fn list(&mut self, start: usize, depth: usize) -> Result<Node, Diagnostic> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, end) => {
                    return Ok(Node {
                        span: self.collection(start, &end, items.last()),
                        content: Content::List(items.into()),
                    });
                }
                (event, span) => items.push(self.node(event, span, depth)?),
            }
        }
    }

    fn map(&mut self, start: usize, depth: usize) -> Result<Node, Diagnostic> {
        let (mut entries, mut merged) = (Vec::<Entry>::new(), Vec::new());
        let span = loop {
            let (event, key_span) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                break self.collection(start, &key_span, entries.last().map(|entry| &entry.value));
            }
            let written = event.scalar().map(|(text, style)| (Text::new(text), is_unquoted(style)));
            let key_node = self.node(event, key_span.clone(), depth)?;
            let (key, is_plain) = written.map_or_else(|| key_node.string().map(|key| (key.clone(), false)), Ok)?;
            let (event, span) = self.next()?;
            let value = self.node(event, span, depth)?;
            if key == "<<" && is_plain {
                for base in value.one_or_many() {
                    merged.extend_from_slice(base.entries()?);
                }
            } else {
                entries.push(Entry { key, key_span, value });
            }
        };
        Entry::distinct(&entries)?;
        if !merged.is_empty() {
            let mut seen: foldhash::HashSet<Text> = entries.iter().map(|entry| entry.key.clone()).collect();
            entries.extend(merged.into_iter().filter(|entry| seen.insert(entry.key.clone())));
        }
        Ok(Node { span, content: Content::Map(entries.into()) })
    }

    /// A block collection's end event stands at the next token, so its last child gives a better end.
    fn collection(&self, start: usize, end_event: &Span, last: Option<&Node>) -> Span {
        let is_flow = self.source.get(end_event.clone()).is_some_and(|text| text.starts_with([']', '}']));
        let end = if is_flow { end_event.start + 1 } else { last.map_or(start, |node| node.span.end) };
        start..end.max(start)
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, NumberError> {
    if tag.map_or(!is_unquoted(style), |tag| tag.is_yaml_core_schema_tag("str")) {
        return Ok(text.into());
    }
    let in_base = |prefix, radix| {
        let digits = text.strip_prefix(prefix).filter(|digits| !digits.starts_with('+'))?;
        u64::from_str_radix(digits, radix).ok()
    };
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        ".nan" | ".NaN" | ".NAN" => Value::NonFinite,
        _ if matches!(text.trim_start_matches(['+', '-']), ".inf" | ".Inf" | ".INF") => Value::NonFinite,
        _ => match text.parse() {
            Ok(number) => Value::Number(number),
            Err(NumberError::Malformed) => {
                in_base("0x", 16).or(in_base("0o", 8)).map_or_else(|| text.into(), Value::from)
            }
            Err(past_limit) => return Err(past_limit),
        },
    })
}

fn is_unquoted(style: ScalarStyle) -> bool {
    matches!(style, ScalarStyle::Plain { .. })
}

fn syntax(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("yaml-syntax", span, message)
}

fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new("limit", span, crate::json::JsonErrorKind::TooDeep.to_string())
}
