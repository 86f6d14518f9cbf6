//! Reduces messages to the parts that a batch keeps.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;
use upheld_model::Needs;

use super::{ANSWER_TOOLS, Exchange, Item, Speaker};
use crate::field::Field;
use crate::spans::batch::{Batch, Kept, Part, Stored};
use crate::spans::results;

/// Keeps a history. One that goes on from an earlier history of the batch keeps only what it adds.
pub(in crate::spans) fn keep_input(items: &[Item<'_>], is_lone: bool, needs: &Needs, batch: &mut Batch) -> Kept {
    let mut hasher = FixedState::default().build_hasher();
    let (mut earlier, mut new) = (None, items);
    let mut seen = 0;
    for message in messages(items) {
        message.iter().for_each(|item| hash_written(item, &mut hasher));
        seen += message.len();
        if let Some(known) = batch.history(hasher.finish()) {
            (earlier, new) = (Some(known), items.get(seen..).unwrap_or_default());
        }
    }
    let kept = batch.keep_parts(|batch| {
        earlier.into_iter().for_each(|earlier| batch.add_part(Part::Earlier(earlier)));
        messages(new).for_each(|message| keep_message(message, needs.messages, needs, batch));
    });
    if !new.is_empty() {
        batch.remember_history(hasher.finish(), kept);
    }
    let kept = earlier.filter(|_| new.is_empty()).unwrap_or(kept);
    if !is_lone {
        return kept;
    }
    batch.keep_parts(|batch| {
        batch.add_part(Part::Earlier(kept));
        batch.add_part(print(items));
    })
}

/// Keeps an answer, and gives how many tools it asks for.
pub(in crate::spans) fn keep_output(
    items: &[Item<'_>],
    is_lone: bool,
    keeps_text: bool,
    needs: &Needs,
    batch: &mut Batch,
) -> (Kept, usize) {
    let kept = batch.keep_parts(|batch| {
        messages(items).for_each(|message| keep_message(message, keeps_text, needs, batch));
        if is_lone {
            batch.add_part(print(items));
        }
    });
    (kept, items.iter().filter(|item| matches!(item, Item::Request(_))).count())
}

fn messages<'i, 'a>(items: &'i [Item<'a>]) -> impl Iterator<Item = &'i [Item<'a>]> {
    items.chunk_by(|_, next| !matches!(next, Item::Start(_)))
}

fn speaker(message: &[Item<'_>]) -> Speaker {
    if let Some(Item::Start(speaker)) = message.first() { *speaker } else { Speaker::Other }
}

fn text<'a>(message: &[Item<'a>]) -> Option<Cow<'a, str>> {
    let texts = message.iter().filter_map(|item| if let Item::Text(text) = item { text.text() } else { None });
    texts.reduce(|mut all, next| {
        all.to_mut().extend(["\n", &next]);
        all
    })
}

fn word(field: Option<Field<'_>>) -> Cow<'_, str> {
    field.map(|field| field.text().unwrap_or_else(|| field.written())).unwrap_or_default()
}

fn keep_message(message: &[Item<'_>], keeps_text: bool, needs: &Needs, batch: &mut Batch) {
    if keeps_text && speaker(message) == Speaker::Assistant {
        let text = batch.keep_some(text(message));
        batch.add_part(Part::Assistant(text));
    }
    for item in message {
        let (Item::Request(exchange) | Item::Response(exchange)) = *item else { continue };
        let name = word(exchange.tool);
        let name = name.strip_suffix("_call").filter(|_| exchange.is_hosted).unwrap_or(&name);
        let (tool, call_id) = (batch.keep(name), batch.keep(&word(exchange.id)));
        let part = if let Item::Request(_) = item {
            let is_needed = needs.args.contains(name) || (needs.output && ANSWER_TOOLS.contains(&name));
            Part::Request {
                tool,
                call_id,
                args: batch.store(exchange.payload, is_needed),
                is_hosted: exchange.is_hosted,
            }
        } else {
            let is_needed = if name.is_empty() { !needs.results.is_empty() } else { needs.results.contains(name) };
            let (result, is_flagged) = exchange
                .payload
                .map_or((Stored::Unrecorded, false), |result| results::keep_unwrapped(result, is_needed, batch));
            Part::Response { tool, call_id, result, has_failed: exchange.has_failed || is_flagged }
        };
        batch.add_part(part);
    }
    let is_users = keeps_text && speaker(message) == Speaker::User;
    if let Some(text) = is_users.then(|| text(message)).flatten() {
        let text = batch.keep(&text);
        batch.add_part(Part::User(text));
    }
}

fn hash_written(item: &Item<'_>, hasher: &mut impl Hasher) {
    std::mem::discriminant(item).hash(hasher);
    match *item {
        Item::Start(speaker) => (speaker as u8).hash(hasher),
        Item::Text(text) => text.written().hash(hasher),
        Item::Request(Exchange { id, tool, payload, has_failed, .. })
        | Item::Response(Exchange { id, tool, payload, has_failed, .. }) => {
            ([id, tool, payload].map(|field| field.map(Field::written)), has_failed).hash(hasher);
        }
    }
}

/// Sums, so that messages which were logged one by one add up to the same. What a client may spell anew when it
/// sends an answer back is left out.
fn print(items: &[Item<'_>]) -> Part {
    let hash = |texts: [&str; 2]| FixedState::default().hash_one(texts);
    let (mut answered, mut unanswered) = (0_u64, 0_u64);
    for message in messages(items).filter(|message| speaker(message) != Speaker::Other) {
        let calls = message.iter().filter_map(|item| match *item {
            Item::Request(Exchange { id, tool, .. }) => Some(hash([&word(id), &word(tool)])),
            Item::Response(Exchange { payload, .. }) => Some(hash(["", &word(payload)])),
            Item::Start(_) | Item::Text(_) => None,
        });
        let said = || text(message).filter(|text| !text.is_empty()).map_or(0, |text| hash([text.trim(), ""]));
        unanswered = unanswered.wrapping_add(calls.reduce(u64::wrapping_add).unwrap_or_else(said));
        if speaker(message) == Speaker::Assistant {
            answered = answered.wrapping_add(std::mem::take(&mut unanswered));
        }
    }
    Part::Print { answered, unanswered }
}
