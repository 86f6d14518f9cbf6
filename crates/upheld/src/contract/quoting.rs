//! Advice for a condition or statement that YAML has taken apart.

const KEYS: [&str; 7] = ["check:", "require:", "when:", "failed_when:", "refused_when:", "tool:", "from:"];

/// What to do about a problem at `offset`, if quotes would mend it.
pub(super) fn advice(code: &str, text: &str, offset: usize) -> Option<String> {
    let (earlier, later) = text.split_at(text.floor_char_boundary(offset));
    let (before, rest) = (earlier.rsplit('\n').next()?, later.lines().next().unwrap_or_default());
    let is_statement = before
        .trim_start()
        .strip_prefix("- ")
        .and_then(|item| item.split_once('('))
        .is_some_and(|(name, _)| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_'));
    if !is_statement && !before.split([' ', '{']).any(|word| KEYS.contains(&word)) {
        return None;
    }
    let cause = match code {
        "yaml-syntax" => {
            "YAML has its own meaning for `: `, for a leading `!`, `@`, `*`, quote or bracket, and for `,` between braces"
        }
        _ if code.ends_with("syntax") && rest.contains(" #") => "YAML takes ` #` for the start of a comment",
        _ => return None,
    };
    Some(format!("{cause}: put the whole text in single quotes, or on the line after a `|`"))
}
