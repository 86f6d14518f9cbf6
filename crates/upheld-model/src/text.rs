//! Users' text in messages for people: bounded in length, and with no character that a terminal would act on.

use std::borrow::Cow;
use std::fmt::Write;

use crate::{Value, limits};

/// Whether a character would move the cursor, reorder a line or hide in it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}'
            | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// The whole text, with unprintable characters written as escapes.
pub fn escaped(text: &str) -> Cow<'_, str> {
    let is_printable_ascii = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_printable_ascii || !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut written = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            written.extend(character.escape_default());
        } else {
            written.push(character);
        }
    }
    Cow::Owned(written)
}

/// At most `width` characters of a text, escaped, with `…` where it was cut.
pub fn clipped(text: &str, width: usize) -> Cow<'_, str> {
    let end = (text.len() > width).then(|| text.char_indices().nth(width)).flatten();
    match end.and_then(|(end, _)| text.get(..end)) {
        Some(start) => Cow::Owned(format!("{}…", escaped(start))),
        None => escaped(text),
    }
}

/// A name or another short text of the user's, fit for a message.
pub fn safe(text: &str) -> Cow<'_, str> {
    clipped(text, limits::SHOWN_CHARS)
}

/// A path or an argument, cut short if it may be a connection string that was given in the wrong place.
///
/// In a malformed one the password could be anywhere, so all that follows the scheme or `password=` goes.
pub fn without_password(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let after_scheme = lower.split_once(':').and_then(|(scheme, rest)| {
        let is_url = rest.starts_with("//") || scheme.ends_with("postgres") || scheme.ends_with("postgresql");
        (is_url || rest.contains("://") || rest.contains('@') && !rest.starts_with('\\')).then_some(scheme.len() + 1)
    });
    let after_key = lower
        .match_indices('=')
        .map(|(position, _)| position)
        .find(|position| lower.get(..*position).is_some_and(|key| key.trim_end().ends_with("password")));
    let cut = after_scheme.into_iter().chain(after_key.map(|position| position + 1)).min();
    match cut.and_then(|cut| text.get(..cut)) {
        // Those open a statement, a wire form or a comment, which may well speak of URLs.
        Some(start) if !start.contains(['(', '{', '#']) => Cow::Owned(format!("{start}…")),
        _ => Cow::Borrowed(text),
    }
}

/// A value as JSON, fit for a message.
pub fn shown(value: &Value) -> String {
    match value {
        Value::NonFinite => "NaN".to_owned(),
        _ => safe(&value.to_string()).into_owned(),
    }
}

/// Like [`shown`], but a string loses its quotes where that cannot mislead: `O-1042`, but `"7"`.
pub fn bare(value: &Value) -> String {
    let is_plain = |text: &str| {
        !text.is_empty()
            && !text.contains(|c: char| c.is_whitespace() || "\",;[]{}".contains(c))
            && !matches!(text, "true" | "false" | "null")
            && text.parse::<f64>().is_err()
    };
    match value.as_str() {
        Some(text) if is_plain(text) => safe(text).into_owned(),
        _ => shown(value),
    }
}

/// The first few items, joined, and a count of the others.
pub fn listed<T: std::fmt::Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    const MOST: usize = 10;
    let mut items = items.into_iter();
    let mut text = items.by_ref().take(MOST).map(|item| item.to_string()).collect::<Vec<_>>().join(separator);
    if let more @ 1.. = items.count() {
        let _ = write!(text, "{separator}and {more} more");
    }
    text
}

/// `1 call`, `2 calls`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A name without its case and separators.
pub fn folded(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-' | '.' | ' ')).flat_map(char::to_lowercase).collect()
}

/// The known name that `given` is most likely a slip for.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = folded(&safe(given));
    let tolerance = given.len().div_ceil(3).min(4);
    let distances = known.into_iter().map(|name| (strsim::osa_distance(&given, &folded(&safe(name))), name));
    distances.filter(|(distance, _)| *distance <= tolerance).min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}
