//! Messages as JSON. The GenAI conventions, OpenAI, Anthropic, Gemini, Bedrock and the Vercel AI SDK differ in their
//! keys but never use one key for two things, so one reader serves all, and a span may mix them.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use upheld_model::json::{Cursor, JsonError, JsonErrorKind, Kind, Raw, replace_lone_surrogates};

use super::{Exchange, Item, Speaker, close};
use crate::field::Field;
use crate::transcripts::hints_at_calls;

/// Messages lie at most this far inside lists and envelopes.
const DEEPEST: usize = 8;

/// Recorded messages, not yet parsed.
pub(in crate::spans) struct Document<'a> {
    text: Cow<'a, str>,
    shape: Shape<'a>,
    /// Of a message that names no role.
    speaker: Speaker,
}

enum Shape<'a> {
    Messages,
    /// What one message holds: a list of parts, or plain text. A tool's has the id of its call.
    Content(Field<'a>, Option<Field<'a>>),
    Text(Field<'a>),
    Requests,
}

/// A quick test that spares parsing a history in which no tool was called.
pub(in crate::spans) fn may_hold_calls(written: &str) -> bool {
    static SIGNS: LazyLock<[Finder<'static>; 5]> =
        LazyLock::new(|| ["_call", "tool-call", "tool_use", "toolUse", "Call"].map(Finder::new));
    SIGNS.iter().any(|sign| sign.find(written.as_bytes()).is_some())
}

impl<'a> Document<'a> {
    /// One message, a list of them, or a request or response that holds some.
    pub(in crate::spans) fn messages(field: Field<'a>, speaker: Speaker) -> Self {
        Self::new(field, Shape::Messages, speaker)
    }

    pub(in crate::spans) fn content(field: Field<'a>, id: Option<Field<'a>>, speaker: Speaker) -> Self {
        Self::new(field, Shape::Content(field, id), speaker)
    }

    pub(in crate::spans) fn answer(field: Field<'a>) -> Self {
        Self { text: "".into(), shape: Shape::Text(field), speaker: Speaker::Assistant }
    }

    pub(in crate::spans) fn requests(field: Field<'a>) -> Self {
        Self::new(field, Shape::Requests, Speaker::Assistant)
    }

    fn new(field: Field<'a>, shape: Shape<'a>, speaker: Speaker) -> Self {
        let repaired = || {
            field.document().or_else(|| {
                let written = format!("\"{}\"", field.written());
                Some(Cursor::new(&replace_lone_surrogates(&written)).string().ok()?.into_owned().into())
            })
        };
        Self { text: repaired().unwrap_or_default(), shape, speaker }
    }

    /// Fails if one cannot be read, as when an exporter cut it, and then tells whether they may hold calls.
    pub(in crate::spans) fn read<T>(documents: &mut [Self], then: impl FnOnce(&[Item<'_>]) -> T) -> Result<T, bool> {
        let error = match items(documents) {
            Ok(items) => return Ok(then(&items)),
            Err(error) => error,
        };
        if error.kind == JsonErrorKind::LoneSurrogate {
            for document in &mut *documents {
                document.text = replace_lone_surrogates(&document.text).to_string().into();
            }
            if let Ok(items) = items(documents) {
                return Ok(then(&items));
            }
        }
        Err(documents.iter().any(|document| may_hold_calls(&document.text) || document.text.contains("toolName")))
    }
}

fn items<'d>(documents: &'d [Document<'_>]) -> Result<Vec<Item<'d>>, JsonError> {
    let mut items = Vec::with_capacity(8);
    for Document { text, shape, speaker } in documents {
        let (mut cursor, start) = (Cursor::new(text), items.len());
        match *shape {
            Shape::Messages => messages(&mut cursor, *speaker, 0, &mut items)?,
            Shape::Text(field) => items.extend([Item::Start(*speaker), Item::Text(field)]),
            Shape::Requests => {
                items.push(Item::Start(*speaker));
                cursor.array(|cursor| part(cursor, Some(Sort::Request), &mut items))?;
            }
            Shape::Content(field, id) => {
                items.push(Item::Start(*speaker));
                if text.starts_with("[{") || text == "[]" {
                    cursor.array(|cursor| part(cursor, None, &mut items))?;
                } else {
                    items.push(Item::Text(field));
                }
                close(&mut items, start, *speaker, Exchange { id, payload: Some(field), ..Exchange::default() });
            }
        }
    }
    Ok(items)
}

fn messages<'a>(
    cursor: &mut Cursor<'a>,
    unnamed: Speaker,
    depth: usize,
    items: &mut Vec<Item<'a>>,
) -> Result<(), JsonError> {
    if depth > DEEPEST {
        return Err(cursor.unexpected("messages are nested too deeply"));
    }
    if cursor.kind()? == Kind::Array {
        return cursor.array(|cursor| messages(cursor, unnamed, depth + 1, items));
    }
    let (start, mut speaker, mut response, mut content) = (items.len(), unnamed, Exchange::default(), None);
    items.push(Item::Start(speaker));
    let (opening, mut is_envelope, mut is_part) = (cursor.offset(), false, false);
    cursor.object(|cursor, key| match (&*key, cursor.kind()?) {
        ("role", _) => cursor.raw().map(|role| speaker = Speaker::of(role.unquoted())),
        ("parts", Kind::Array) => cursor.array(|cursor| part(cursor, None, items)),
        ("type", _) => cursor.raw().map(|kind| is_part = !matches!(sort_of(kind), Sort::Text | Sort::Other)),
        ("tool_calls" | "toolCalls", Kind::Array) => cursor.array(|cursor| part(cursor, Some(Sort::Request), items)),
        ("function_call", Kind::Object) => part(cursor, Some(Sort::Request), items),
        ("content", _) => cursor.raw().map(|raw| content = Some(raw)),
        ("message" | "messages" | "contents" | "choices" | "candidates" | "output", Kind::Array | Kind::Object) => {
            // A result's `output` holds no messages.
            if is_part {
                return cursor.skip();
            }
            is_envelope = true;
            messages(cursor, unnamed, depth + 1, items)
        }
        ("tool_call_id", _) => given(cursor).map(|id| response.id = id.or(response.id)),
        ("id", _) => given(cursor).map(|id| response.id = response.id.or(id)),
        ("name", _) => given(cursor).map(|name| response.tool = name),
        (_, Kind::Array | Kind::Object) if is_unread_calls(&key) => cursor.raw().map(|calls| {
            items.extend(calls.text().contains('"').then(|| Item::Request(Exchange::default())));
        }),
        _ => cursor.skip(),
    })?;
    // The Responses API lists calls and results beside messages, not inside them.
    if is_part {
        items.truncate(start + 1);
        return part(&mut cursor.raw_since(opening).cursor(), None, items);
    }
    response.payload = content.map(Field::Json);
    match content.map(|content| (content, content.kind())) {
        Some((content, Kind::String)) => items.insert(start + 1, Item::Text(Field::Json(content))),
        Some((content, Kind::Array)) => content.cursor().array(|cursor| part(cursor, None, items))?,
        Some((content, Kind::Object)) if speaker != Speaker::Tool => {
            is_envelope = true;
            messages(&mut content.cursor(), speaker, depth + 1, items)?;
        }
        _ => {}
    }
    close(items, start, if is_envelope { Speaker::Other } else { speaker }, response);
    Ok(())
}

/// Whether a key of a message may hold calls. Those become a request with no name, which leaves a gap.
fn is_unread_calls(key: &str) -> bool {
    ["_calls", "Calls", "_call", "Call", "_use", "Use"].iter().any(|end| key.ends_with(end)) && hints_at_calls(key)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    Text,
    Request,
    /// A request for a tool that the provider runs.
    Hosted,
    Response,
    Other,
}

#[derive(Default)]
struct Members<'a> {
    sort: Option<Sort>,
    exchange: Exchange<'a>,
    text: Option<Field<'a>>,
    /// Its `type`, which names a built-in tool of the Responses API.
    kind: Option<Field<'a>>,
}

fn part<'a>(cursor: &mut Cursor<'a>, sort: Option<Sort>, items: &mut Vec<Item<'a>>) -> Result<(), JsonError> {
    match cursor.kind()? {
        Kind::Object => {}
        Kind::String if sort.is_none() => return cursor.raw().map(|text| items.push(Item::Text(Field::Json(text)))),
        _ => return cursor.skip(),
    }
    let mut found = Members::default();
    members(cursor, true, &mut found)?;
    let Members { exchange, text, kind, .. } = found;
    match sort.or(found.sort).unwrap_or(Sort::Text) {
        Sort::Text => items.extend(text.map(Item::Text)),
        Sort::Request => items.push(Item::Request(exchange)),
        Sort::Hosted => {
            items.push(Item::Request(Exchange { tool: exchange.tool.or(kind), is_hosted: true, ..exchange }))
        }
        Sort::Response => items.push(Item::Response(Exchange { payload: exchange.payload.or(text), ..exchange })),
        Sort::Other => {}
    }
    Ok(())
}

fn members<'a>(cursor: &mut Cursor<'a>, is_outer: bool, found: &mut Members<'a>) -> Result<(), JsonError> {
    cursor.object(|cursor, key| {
        let wrapped = match &*key {
            "function" | "function_call" | "functionCall" | "toolUse" => Some(Sort::Request),
            "function_response" | "functionResponse" | "toolResult" => Some(Sort::Response),
            _ => None,
        };
        if wrapped.is_some() && is_outer && cursor.kind()? == Kind::Object {
            found.sort = wrapped;
            return members(cursor, false, found);
        }
        let raw = cursor.raw()?;
        let value = (raw.text() != "null").then_some(Field::Json(raw));
        let exchange = &mut found.exchange;
        match &*key {
            "type" => (found.sort, found.kind) = (found.sort.or(Some(sort_of(raw))), found.kind.or(value)),
            "builtin" | "providerExecuted" => exchange.is_hosted = raw.text() == "true",
            "action" | "server_tool_call" | "server_tool_call_response" => {
                exchange.payload = exchange.payload.or(value)
            }
            "thought" if raw.text() == "true" => found.sort = found.sort.or(Some(Sort::Other)),
            "id" => exchange.id = exchange.id.or(value),
            "toolCallId" | "toolUseId" | "tool_use_id" | "call_id" => exchange.id = value,
            "name" | "toolName" => exchange.tool = value,
            "arguments" | "args" | "input" | "response" | "result" | "output" => exchange.payload = value,
            "content" | "text" => found.text = value,
            "is_error" | "isError" => exchange.has_failed |= raw.text() == "true",
            "status" => exchange.has_failed |= raw.unquoted() == "error",
            _ => {}
        }
        Ok(())
    })
}

fn sort_of(kind: Raw<'_>) -> Sort {
    match kind.unquoted() {
        "text" | "input_text" | "output_text" => Sort::Text,
        "tool_call" | "tool-call" | "tool_use" | "function_call" | "custom_tool_call" => Sort::Request,
        "server_tool_use" | "mcp_tool_use" => Sort::Hosted,
        kind if kind.ends_with("_call") => Sort::Hosted,
        kind if ["_call_response", "_call_output", "tool_result", "tool-result"]
            .iter()
            .any(|end| kind.ends_with(end)) =>
        {
            Sort::Response
        }
        _ => Sort::Other,
    }
}

fn given<'a>(cursor: &mut Cursor<'a>) -> Result<Option<Field<'a>>, JsonError> {
    cursor.raw().map(|raw| (raw.text() != "null").then_some(Field::Json(raw)))
}
