//! Parsing, with the positions and digits that the `cel` parser drops.
//!
//! That parser gives no spans, reads numbers as `i64` or `f64`, and rewrites macros into loops. So it is given a copy
//! of the text, byte for byte as long, in which each name is underscores and each number is `1`. Its tree gives the
//! shape, and the leaves of that tree, in order, are the [`Token`]s found here.

use cel::IdedExpr;
use cel::parser::PrattParser;
use upheld_model::text::safe;
use upheld_model::{Diagnostic, Span, limits};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Name,
    Number,
    /// A string, `true`, `false` or `null`.
    Literal,
    /// `[` or `{`.
    Open,
    /// An operator, a comma, a parenthesis or a closing bracket.
    Mark,
}

#[derive(Debug)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) span: Span,
    /// The position of a bracket's other half, and any other token's own.
    pub(super) partner: usize,
}

pub(super) fn malformed(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("condition-syntax", span, message)
}

pub(super) fn parse(text: &str) -> Result<(IdedExpr, Vec<Token>), Diagnostic> {
    if text.len() > limits::CONDITION_BYTES {
        let message = format!("a condition is longer than {} bytes, the limit", limits::CONDITION_BYTES);
        return Err(Diagnostic::new("limit", 0..text.len(), message));
    }
    let (masked, mut tokens) = scan(text)?;
    pair_brackets(text, &mut tokens)?;
    let parser = PrattParser::new().enable_variadic_operator_asts(true).error_recovery_limit(0);
    match parser.parse(&masked) {
        Ok(shape) => Ok((shape, tokens)),
        Err(failed) => {
            let first = failed.errors.iter().find_map(|error| error.source_info.as_ref()?.offset_for(error.expr_id));
            Err(unexpected(text, &tokens, first.map_or(text.len(), |(start, _)| start as usize)))
        }
    }
}

/// The parser's own messages quote the masked text, so only its position is used.
fn unexpected(text: &str, tokens: &[Token], offset: usize) -> Diagnostic {
    let Some(token) = tokens.iter().find(|token| token.span.end > offset) else {
        return match tokens.last() {
            Some(last) => malformed(last.span.clone(), "the condition ends too soon"),
            None => malformed(0..text.len(), "the condition is empty"),
        };
    };
    let written = text.get(token.span.clone()).unwrap_or_default();
    let help = match written {
        "=" | "is" => Some("equality is `==`"),
        "and" | "&" => Some("write `&&`"),
        "or" | "|" => Some("write `||`"),
        "not" => Some("write `!`, as in `!(a in b)`"),
        "if" => Some("write `test ? a : b`"),
        _ if written.ends_with(['"', '\'']) && written.contains('\\') => {
            Some(r#"a backslash starts an escape, except in a raw string such as `r"\d+"`"#)
        }
        _ if text.trim_start().starts_with("not ") => Some("write `!` for `not`"),
        _ => None,
    };
    let problem = malformed(token.span.clone(), format!("unexpected `{}` in a condition", safe(written)));
    Diagnostic { help: help.map(Into::into), ..problem }
}

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The length of the start of `text` whose characters all pass.
fn run_length(text: &str, test: impl Fn(char) -> bool) -> usize {
    text.find(|character| !test(character)).unwrap_or(text.len())
}

fn scan(text: &str) -> Result<(String, Vec<Token>), Diagnostic> {
    let (mut masked, mut tokens) = (String::with_capacity(text.len()), Vec::new());
    while let Some(rest) = text.get(masked.len()..).filter(|rest| !rest.is_empty()) {
        let start = masked.len();
        let word = rest.get(..run_length(rest, is_name_part)).unwrap_or_default();
        let is_prefix = ["", "r", "b", "br"].iter().any(|prefix| word.eq_ignore_ascii_case(prefix));
        let (kind, length) = match rest.as_bytes() {
            [b'/', b'/', ..] => (None, run_length(rest, |character| character != '\n')),
            [first, ..] if first.is_ascii_whitespace() => (None, 1),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Some(Kind::Number), number_length(rest.as_bytes())),
            bytes if is_prefix && matches!(bytes.get(word.len()), Some(b'"' | b'\'')) => {
                let unclosed = || malformed(start..text.len(), "a string is not closed");
                (Some(Kind::Literal), string_length(bytes, word).ok_or_else(unclosed)?)
            }
            _ if word == "in" => (Some(Kind::Mark), word.len()),
            _ if matches!(word, "true" | "false" | "null") => (Some(Kind::Literal), word.len()),
            _ if !word.is_empty() => (Some(Kind::Name), word.len()),
            [b'[' | b'{', ..] => (Some(Kind::Open), 1),
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => (Some(Kind::Mark), 2),
            [first, ..] if b"()]}.,?:+-*/%!<>=&|".contains(first) => (Some(Kind::Mark), 1),
            _ => {
                let span = start..start + rest.chars().next().map_or(0, char::len_utf8);
                return Err(unexpected(text, &[Token { kind: Kind::Mark, span, partner: 0 }], start));
            }
        };
        match kind {
            None => masked.extend(std::iter::repeat_n(' ', length)),
            Some(Kind::Name) => masked.extend(std::iter::repeat_n('_', length)),
            Some(Kind::Number) => masked.extend(std::iter::repeat_n(' ', length - 1).chain(['1'])),
            Some(_) => masked.push_str(rest.get(..length).unwrap_or(rest)),
        }
        tokens.extend(kind.map(|kind| Token { kind, span: start..start + length, partner: tokens.len() }));
    }
    Ok((masked, tokens))
}

/// Where the comments are, in a text that scans.
pub(super) fn comments(text: &str) -> Vec<Span> {
    let Ok((masked, _)) = scan(text) else { return Vec::new() };
    let mut comments: Vec<Span> = Vec::new();
    for (start, _) in text.match_indices("//") {
        if masked.as_bytes().get(start) == Some(&b' ') && comments.last().is_none_or(|last| last.end <= start) {
            comments.push(start..start + run_length(text.get(start..).unwrap_or_default(), |next| next != '\n'));
        }
    }
    comments
}

/// Letters are taken too, so that `24h` is one bad number.
fn number_length(bytes: &[u8]) -> usize {
    let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let mut length = 1;
    loop {
        length += match bytes.get(length - 1..).unwrap_or_default() {
            [_, next, ..] if is_name_part(char::from(*next)) => 1,
            [_, b'.', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] if !is_hex => 2,
            _ => return length,
        };
    }
}

fn string_length(bytes: &[u8], prefix: &str) -> Option<usize> {
    let is_raw = prefix.contains(['r', 'R']);
    let quoted = bytes.get(prefix.len()..)?;
    let is_triple = quoted.starts_with(b"\"\"\"") || quoted.starts_with(b"'''");
    let quote = quoted.get(..if is_triple { 3 } else { 1 })?;
    let mut length = quote.len();
    while !quoted.get(length..)?.starts_with(quote) {
        length += if *quoted.get(length)? == b'\\' && !is_raw { 2 } else { 1 };
    }
    Some(prefix.len() + length + quote.len())
}

/// How deep the tree is between one pair of brackets.
#[derive(Default)]
struct Level {
    opened_at: usize,
    /// Operators since the last `,`, `&&` or `||`, on top of the deepest brackets among their operands.
    chain: usize,
    /// `?`s since the last `,`.
    choices: usize,
    deepest: usize,
}

/// Also bounds the depth of the tree, which the parser does for brackets alone.
fn pair_brackets(text: &str, tokens: &mut [Token]) -> Result<(), Diagnostic> {
    let span_at = |tokens: &[Token], position: usize| tokens.get(position).map_or(0..0, |token| token.span.clone());
    let (mut level, mut outer) = (Level::default(), Vec::new());
    for position in 0..tokens.len() {
        let span = span_at(tokens, position);
        match text.get(span.clone()).unwrap_or_default() {
            "(" | "[" | "{" => {
                outer.push(std::mem::replace(&mut level, Level { opened_at: position, ..Level::default() }))
            }
            ")" | "]" | "}" => {
                let around = outer.pop().ok_or_else(|| unexpected(text, tokens, span.start))?;
                let inner = std::mem::replace(&mut level, around);
                level.chain = level.chain.max(inner.deepest) + 1;
                if let Ok([open, close]) = tokens.get_disjoint_mut([inner.opened_at, position]) {
                    std::mem::swap(&mut open.partner, &mut close.partner);
                }
            }
            "," => (level.chain, level.choices) = (0, 0),
            "&&" | "||" | ":" => level.chain = 0,
            "?" => (level.chain, level.choices) = (0, level.choices + 1),
            "." | "+" | "-" | "*" | "/" | "%" | "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" => level.chain += 1,
            _ => {}
        }
        level.deepest = level.deepest.max(level.chain + level.choices);
        if level.deepest + outer.len() > limits::CONDITION_NESTING {
            let message = format!("a condition nests more than {} deep, the limit", limits::CONDITION_NESTING);
            return Err(Diagnostic::new("limit", span, message));
        }
    }
    if outer.is_empty() { Ok(()) } else { Err(malformed(span_at(tokens, level.opened_at), "a bracket is not closed")) }
}
