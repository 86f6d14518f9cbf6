//! Cuts text into the tokens that an argument may have been copied from.

use upheld_model::Number;

/// The words of a text, without the punctuation around them.
///
/// What joins the parts of an id, a path, an address, an amount or a time stays inside its word, so `W1` is no word of
/// `W1-B`, nor `5` of `-5`, `5.25` or `5,000`.
pub(super) fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for chunk in text.split(is_separator).map(trimmed).filter(|chunk| !chunk.is_empty()) {
        if chunk.bytes().all(|byte| !matches!(byte, b',' | b':' | 0x80..)) {
            words.push(chunk);
            continue;
        }
        let is_whole = is_grouped_number(chunk);
        let pieces = chunk.split(|c| c == ',' && !is_whole);
        words.extend(pieces.flat_map(parts).map(trimmed).filter(|word| !word.is_empty()));
    }
    words
}

/// The number that a word spells, such as `-1,200.50`.
pub(super) fn number(word: &str) -> Option<Number> {
    let is_numeral = word.bytes().all(|byte| byte.is_ascii_digit() || b"+-.,".contains(&byte));
    is_numeral.then(|| word.replace(',', "").parse().ok())?
}

#[inline]
fn is_separator(c: char) -> bool {
    let is_accent = ('\u{300}'..='\u{36f}').contains(&c);
    match c {
        '"' | '\'' | '`' | '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>' | ';' | '=' | '|' | '&' | '#' => true,
        _ if c.is_ascii() => c.is_ascii_whitespace() || c.is_ascii_control(),
        // The minus sign must not leave its number behind.
        _ => !(c.is_alphanumeric() || is_accent || c == '\u{2212}'),
    }
}

fn trimmed(word: &str) -> &str {
    let word = word.trim_start_matches(['$', '@', '*', ',']);
    word.trim_end_matches(['.', ',', ':', '!', '?', '*', '%'])
}

fn is_grouped_number(chunk: &str) -> bool {
    let whole = chunk.trim_start_matches(['-', '+']).split('.').next().unwrap_or_default();
    let mut groups = whole.split(',');
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()))
        && groups.all(|group| group.len() == 3)
        && whole.contains(',')
        && number(chunk).is_some()
}

/// Cuts at a colon that is not between digits, and around each character of a script that is written without spaces.
fn parts(mut rest: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7af}' | '\u{20000}'..);
    std::iter::from_fn(move || {
        let is_digit = |at: usize| rest.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
        let end = rest.char_indices().find_map(|(at, c)| match c {
            ':' if at == 0 || !is_digit(at - 1) || !is_digit(at + 1) => Some(at + 1),
            _ if stands_alone(c) => Some(if at == 0 { c.len_utf8() } else { at }),
            _ => None,
        });
        let part;
        (part, rest) = rest.split_at_checked(end.unwrap_or(rest.len()))?;
        Some(part).filter(|part| !part.is_empty())
    })
}
