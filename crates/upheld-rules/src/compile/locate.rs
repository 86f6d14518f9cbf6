use upheld_model::{Diagnostic, Span};

/// Moves an error from its place in `text` to its place in the YAML `source`, where that text is the scalar at `scalar`.
pub(super) fn in_scalar(error: Diagnostic, text: &str, scalar: &Span, source: &str) -> Diagnostic {
    let written = source.get(scalar.clone()).unwrap_or_default();
    let place =
        |offset| scalar.start + written.find(text).map_or_else(|| align(text, written, offset), |start| start + offset);
    let start = place(error.span.start);
    let end = if error.span.is_empty() { start } else { place(error.span.end - 1) + 1 };
    Diagnostic { span: source.floor_char_boundary(start)..source.ceil_char_boundary(end.max(start)), ..error }
}

/// Quotes, escapes and folded lines only add bytes or change white space, so each other byte of `text` can be
/// found in `written` in turn.
fn align(text: &str, written: &str, offset: usize) -> usize {
    let mut rest = written.bytes().enumerate().skip(usize::from(written.starts_with(['"', '\''])));
    let mut visible = text.bytes().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace());
    let found = visible.find_map(|(at, byte)| rest.find(|(_, other)| *other == byte).filter(|_| at >= offset));
    found.map_or(written.trim_end().len(), |(at, _)| at)
}
