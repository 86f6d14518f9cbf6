//! Lists of messages in the GenAI conventions: `[{"role": …, "parts": [{"type": …}]}]`.

use std::borrow::Cow;

use upheld_model::json::{self, Cursor, JsonError, Raw};

use super::batch::{Batch, Part};

/// One part of a message, with its members still undecoded.
#[derive(Default)]
struct Piece<'a> {
    kind: Option<Raw<'a>>,
    id: Option<Raw<'a>>,
    name: Option<Raw<'a>>,
    content: Option<Raw<'a>>,
}

/// Adds the tool calls that a model asked for, and its text if `keeps_text`. Gives how many it asked for, or
/// `None` if the list cannot be read, as when an exporter cut it.
pub(super) fn keep_output(list: &str, keeps_text: bool, batch: &mut Batch) -> Option<usize> {
    attempt(list, batch, |cursor, batch| {
        let (mut requests, mut texts) = (0, Vec::new());
        cursor.array(|cursor| {
            read_message(cursor, |piece| match string(piece.kind).as_deref() {
                Some("tool_call") => {
                    let (tool, call_id) = (batch.keep_some(string(piece.name)), batch.keep_some(string(piece.id)));
                    batch.add_part(Part::Request { tool, call_id });
                    requests += 1;
                }
                Some("text") if keeps_text => texts.extend(string(piece.content)),
                _ => {}
            })
            .map(drop)
        })?;
        if !texts.is_empty() {
            let text = batch.keep(&texts.join("\n"));
            batch.add_part(Part::Assistant(text));
        }
        Ok(requests)
    })
}

/// Adds the user's messages since the model last spoke. Those before it belong to earlier calls.
pub(super) fn keep_input(list: &str, batch: &mut Batch) -> Option<()> {
    attempt(list, batch, |cursor, batch| {
        let mut newest = Vec::new();
        cursor.array(|cursor| {
            let mut texts = Vec::new();
            let role = read_message(cursor, |piece| {
                texts.extend(piece.content.filter(|_| string(piece.kind).as_deref() == Some("text")));
            })?;
            match string(role).as_deref() {
                Some("assistant") => newest.clear(),
                Some("user") if !texts.is_empty() => newest.push(texts),
                _ => {}
            }
            Ok(())
        })?;
        for texts in newest {
            let text = batch.keep(&texts.into_iter().filter_map(Raw::string).collect::<Vec<_>>().join("\n"));
            batch.add_part(Part::User(text));
        }
        Ok(())
    })
}

/// Leaves the batch as it was if the list cannot be read.
fn attempt<T>(
    list: &str,
    batch: &mut Batch,
    read: impl Fn(&mut Cursor<'_>, &mut Batch) -> Result<T, JsonError>,
) -> Option<T> {
    let mark = batch.mark();
    json::read(list, |cursor| read(cursor, batch).inspect_err(|_| batch.truncate(mark))).ok()
}

/// Gives the role.
fn read_message<'a>(cursor: &mut Cursor<'a>, mut each: impl FnMut(Piece<'a>)) -> Result<Option<Raw<'a>>, JsonError> {
    let mut role = None;
    cursor.object(|cursor, key| match &*key {
        "role" => cursor.raw().map(|raw| role = Some(raw)),
        "parts" => cursor.array(|cursor| read_piece(cursor).map(&mut each)),
        _ => cursor.skip(),
    })?;
    Ok(role)
}

fn read_piece<'a>(cursor: &mut Cursor<'a>) -> Result<Piece<'a>, JsonError> {
    let mut piece = Piece::default();
    cursor.object(|cursor, key| {
        let value = Some(cursor.raw()?);
        match &*key {
            "type" => piece.kind = value,
            "id" => piece.id = value,
            "name" => piece.name = value,
            "content" => piece.content = value,
            _ => {}
        }
        Ok(())
    })?;
    Ok(piece)
}

fn string(raw: Option<Raw<'_>>) -> Option<Cow<'_, str>> {
    raw?.string()
}
