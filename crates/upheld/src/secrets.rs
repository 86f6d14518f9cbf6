//! Keeps the values under a contract's `redact` out of what is reported. The rules have judged them by then.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use upheld_guard::{REDACTED, without_secrets};
use upheld_model::text::escaped;
use upheld_model::{Path, Payload, Run, Segment, Value, limits};
use upheld_rules::{RuleResult, Status};

/// A secret shorter than this is hidden only where it stands alone, since it is part of many a word by chance.
const SHORT_BYTES: usize = 6;

/// Hides the values at `paths` of a run's arguments: there, and wherever a call or an explanation repeats them.
pub(crate) fn hide(paths: &[Path], run: &mut Run, results: &mut [RuleResult]) {
    if paths.is_empty() {
        return;
    }
    let mut spellings = Vec::new();
    for args in run.calls().iter().filter_map(|call| call.args.value()) {
        paths.iter().for_each(|path| spell(args, path.segments(), &mut spellings));
    }
    spellings.retain(|spelling| !spelling.is_empty());
    spellings.sort_unstable();
    spellings.dedup();
    if spellings.is_empty() {
        return;
    }
    let mut finder = AhoCorasick::builder();
    finder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA)).prefilter(false);
    let secrets = Secrets { finder: finder.build(&spellings).ok(), spellings };
    for result in results.iter_mut().filter(|result| result.status != Status::Pass) {
        result.explanation = secrets.out_of_message(&result.explanation).into();
    }
    for call in run.calls_mut() {
        if let Payload::Value(args) = &mut call.args {
            *args = without_secrets(secrets.out_of_value(args), paths);
        }
        if let Payload::Value(result) = &mut call.result {
            *result = secrets.out_of_value(result);
        }
        call.result_text = call.result_text.as_ref().map(|text| secrets.out_of_text(text).into());
    }
    if let Payload::Value(output) = &mut run.output {
        *output = secrets.out_of_value(output);
    }
}

/// Adds each way that a report may write the strings and numbers at or below `path`.
fn spell(value: &Value, path: &[Segment], spellings: &mut Vec<String>) {
    let (step, rest) = path.split_first().map_or((None, path), |(step, rest)| (Some(step), rest));
    match (value, step) {
        (Value::Map(map), None) => map.iter().for_each(|(_, inner)| spell(inner, rest, spellings)),
        (Value::Map(map), Some(Segment::Key(key))) => {
            map.get(key).into_iter().for_each(|at| spell(at, rest, spellings))
        }
        (Value::List(items), None | Some(Segment::Each)) => items.iter().for_each(|item| spell(item, rest, spellings)),
        (Value::List(items), Some(Segment::Index(index))) => {
            items.get(*index).into_iter().for_each(|item| spell(item, rest, spellings));
        }
        (Value::String(text), None) => {
            let json = value.to_string();
            let quoted = json.strip_prefix('"').and_then(|open| open.strip_suffix('"')).unwrap_or(&json);
            spellings.extend([text.as_str(), quoted].into_iter().flat_map(|form| [form.into(), escaped(form).into()]));
        }
        (Value::Number(_) | Value::OutOfRange(_), None) => spellings.push(value.to_string()),
        _ => {}
    }
}

struct Secrets {
    /// In order.
    spellings: Vec<String>,
    /// Without one, as when the secrets are too large for it, every text is hidden.
    finder: Option<AhoCorasick>,
}

impl Secrets {
    fn out_of_text(&self, text: &str) -> String {
        let Some(finder) = &self.finder else { return REDACTED.to_owned() };
        let mut kept = String::new();
        finder.replace_all_with(text, &mut kept, |found, secret, kept| {
            let is_in_word = kept.ends_with(char::is_alphanumeric)
                || text.get(found.end()..).is_some_and(|after| after.starts_with(char::is_alphanumeric));
            kept.push_str(if secret.len() < SHORT_BYTES && is_in_word { secret } else { REDACTED });
            true
        });
        kept
    }

    /// A message cuts a long value short, which may leave the start of a secret before a `…`.
    fn out_of_message(&self, message: &str) -> String {
        let starts_a_secret = |tail: &str| {
            let next = self.spellings.partition_point(|spelling| spelling.as_str() < tail);
            self.spellings.get(next).is_some_and(|spelling| spelling.starts_with(tail))
        };
        let whole = self.out_of_text(message);
        let pieces = whole.split_inclusive('…').map(|piece| {
            let Some(cut) = piece.strip_suffix('…') else { return piece.to_owned() };
            // An escape takes up to ten characters.
            let starts = cut.char_indices().rev().take(10 * limits::SHOWN_CHARS);
            let splits = starts.filter_map(|(start, _)| cut.split_at_checked(start));
            let longest = splits.filter(|(_, tail)| starts_a_secret(tail)).last();
            longest.map_or_else(|| piece.to_owned(), |(before, _)| format!("{before}{REDACTED}…"))
        });
        pieces.collect()
    }

    fn out_of_value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.out_of_text(text).as_str().into(),
            Value::Number(_) | Value::OutOfRange(_) if self.spellings.binary_search(&value.to_string()).is_ok() => {
                REDACTED.into()
            }
            Value::List(items) => items.iter().map(|item| self.out_of_value(item)).collect(),
            Value::Map(map) => {
                Value::Map(map.iter().map(|(key, inner)| (key.clone(), self.out_of_value(inner))).collect())
            }
            _ => value.clone(),
        }
    }
}
