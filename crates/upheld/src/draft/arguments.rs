//! Candidates on the values of arguments.

use std::collections::BTreeMap;

use upheld_model::{Number, Value};

use super::candidate::{Candidate, Kind, quoted};
use super::sections::Sections;
use super::survey::{Argument, Fact, Survey};

const MOST_CHOICES: usize = 8;
/// With fewer runs than this to a value, the next run will likely bring a new one.
const RUNS_A_CHOICE: usize = 3;

/// The least of 1, 2, 5, 10, 20… that is no less than `number`.
pub(super) fn ceiling(number: &Number) -> Option<u64> {
    let mut steps = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    steps.find(|step| Number::from(*step) >= *number)
}

/// A few plain words. Ids, addresses and most secrets have digits, signs or mixed case.
pub(super) fn is_a_choice(text: &str) -> bool {
    let is_plain = |word: &str| {
        let is_one_case = word.bytes().skip(1).all(|letter| letter.is_ascii_lowercase())
            || word.bytes().all(|letter| letter.is_ascii_uppercase());
        (1..=16).contains(&word.len()) && word.starts_with(|first: char| first.is_ascii_alphabetic()) && is_one_case
    };
    text.len() <= 32 && text.split([' ', '_', '-']).count() <= 4 && text.split([' ', '_', '-']).all(is_plain)
}

pub(super) fn limits(survey: &Survey<'_>, sections: &mut Sections) -> Vec<Candidate> {
    let mut choices: BTreeMap<Argument<'_>, Vec<(&str, usize)>> = BTreeMap::new();
    let mut ceilings: BTreeMap<Argument<'_>, Vec<(u64, usize)>> = BTreeMap::new();
    for (fact, count) in survey.facts() {
        match fact {
            Fact::Choice(argument, value) => choices.entry(argument).or_default().push((value, count.runs)),
            Fact::UpTo(argument, top) => ceilings.entry(argument).or_default().push((top, count.runs)),
            _ => {}
        }
    }
    let runs = |argument| survey.count(Fact::Given(argument)).runs;
    let choices = choices.into_iter().filter_map(|(argument, values)| {
        Some((argument, Kind::Choice, "known", "in", enumeration(&values, runs(argument))?))
    });
    let bounds = ceilings.into_iter().filter_map(|(argument, tops)| {
        Some((argument, Kind::Bound, "limit", "lte", bound(&tops, runs(argument))?.into()))
    });
    let candidates = choices.chain(bounds).map(|((tool, name), kind, label, op, value)| {
        let (word, when) = (sections.word(tool), survey.when_given((tool, name)));
        let statement = format!(r#"tool_arg_satisfies({}, {}, "{op}", {value}{when})"#, quoted(&word), quoted(name));
        Candidate::new(kind, &[tool, name, label], &[&word], statement)
    });
    candidates.collect()
}

/// A value that only one run gave is never copied: it may be the incident, or personal.
fn enumeration(values: &[(&str, usize)], runs: usize) -> Option<Value> {
    let repeated: Vec<Value> = values.iter().filter(|(_, runs)| *runs > 1).map(|(value, _)| (*value).into()).collect();
    let is_closed = values.len() <= MOST_CHOICES && runs >= RUNS_A_CHOICE * values.len();
    (is_closed && !repeated.is_empty()).then(|| repeated.into())
}

/// The greatest of the ascending `tops`, short of a few that lie far above the rest.
fn bound(tops: &[(u64, usize)], runs: usize) -> Option<u64> {
    let mut above: usize = tops.iter().map(|(_, runs)| runs).sum();
    for (position, (top, count)) in tops.iter().enumerate() {
        above -= count;
        let is_gap = tops.get(position + 1).is_none_or(|(next, _)| *next > 3 * top);
        if is_gap && above <= (runs / 10).max(1) {
            return Some(*top);
        }
    }
    None
}
