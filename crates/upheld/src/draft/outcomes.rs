//! `failed_when` and `refused_when`, from the failures that hide in results.

use upheld_model::{Call, Map, Outcome, Value};

use super::survey::{Fact, Survey};

const OPENINGS: [&str; 4] = ["error", "exception", "traceback", "failed"];
const STATUSES: [&str; 3] = ["error", "failed", "failure"];
const FLAGS: [&str; 2] = ["ok", "success"];
/// An error that says one of these turned the call down…
const REFUSALS: [&str; 9] = [
    "not found",
    "not allowed",
    "not available",
    "not enough",
    "insufficient",
    "cannot be",
    "should be",
    "must be",
    "does not match",
];
/// …unless it says one of these too, and so may have come after the effect.
const DOUBTS: [&str; 7] = ["time", "connect", "gateway", "confirm", "verif", "unknown", "response"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sign {
    /// Nothing in the trace could tell this call's failure from its success.
    Untold,
    ErrorText,
    ErrorField,
    Status,
    FalseFlag(&'static str),
    Refusal,
}

pub(super) fn signs(call: &Call) -> impl Iterator<Item = Sign> {
    let sign = call.result.value().and_then(sign_of);
    let text = call.result.value().and_then(Value::as_str).filter(|_| sign.is_some()).map(str::to_lowercase);
    let is_refusal = text.is_some_and(|text| {
        REFUSALS.iter().any(|words| text.contains(words)) && !DOUBTS.iter().any(|word| text.contains(word))
    });
    let hidden = sign.filter(|_| matches!(call.outcome, Outcome::Returned | Outcome::Succeeded));
    let untold = (call.outcome == Outcome::Returned).then_some(Sign::Untold);
    [hidden, untold, is_refusal.then_some(Sign::Refusal)].into_iter().flatten()
}

fn sign_of(result: &Value) -> Option<Sign> {
    if let Some(text) = result.as_str() {
        let first_word = text.trim_start().split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()?;
        return OPENINGS.iter().any(|word| first_word.eq_ignore_ascii_case(word)).then_some(Sign::ErrorText);
    }
    let is_set = |error: &Value| !error.is_null() && error.as_bool() != Some(false) && error.as_str() != Some("");
    if result.get("error").is_some_and(is_set) {
        Some(Sign::ErrorField)
    } else if result.get("status").and_then(Value::as_str).is_some_and(|status| STATUSES.contains(&status)) {
        Some(Sign::Status)
    } else {
        FLAGS.into_iter().find(|flag| result.get(flag) == Some(&Value::Bool(false))).map(Sign::FalseFlag)
    }
}

/// No text of a result is copied into these.
pub(super) fn conditions(surveys: &[&Survey<'_>]) -> Map {
    let shows = |sign| surveys.iter().any(|survey| survey.count(Fact::Shows(sign)).runs > 0);
    let error_text = format!(r#"result_text.matches(r"(?i)^\s*({})\b")"#, OPENINGS.join("|"));
    let field = |name: &str, test: &str| format!("type(result) == map && has(result.{name}) && {test}");
    let mut tests = vec![
        (Sign::ErrorText, error_text.clone()),
        (Sign::ErrorField, field("error", r#"!(result.error in [null, false, ""])"#)),
        (Sign::Status, field("status", &format!("result.status in {STATUSES:?}"))),
    ];
    tests.extend(FLAGS.map(|flag| (Sign::FalseFlag(flag), field(flag, &format!("result.{flag} == false")))));
    // Where no failure was seen, the two usual signs stand in: without any, no call is known to have succeeded.
    let is_guess = shows(Sign::Untold) && !tests.iter().any(|(sign, _)| shows(*sign));
    tests.retain(|(sign, _)| shows(*sign) || is_guess && matches!(sign, Sign::ErrorText | Sign::ErrorField));

    let failed = tests.into_iter().map(|(_, test)| test).collect::<Vec<_>>().join(" || ");
    let says = |words: &[&str]| format!(r#"result_text.matches("(?i){}")"#, words.join("|"));
    let refused = shows(Sign::Refusal).then(|| format!("{error_text} && {} && !{}", says(&REFUSALS), says(&DOUBTS)));
    let both = [("failed_when", Some(failed).filter(|failed| !failed.is_empty())), ("refused_when", refused)];
    both.into_iter().filter_map(|(key, condition)| Some((key, condition?.into()))).collect()
}
