//! Sliding windows of time.

use std::fmt;
use std::time::Duration;

use upheld_model::text::safe;
use upheld_model::{Diagnostic, Nanos, Number, Span, Text};

use crate::choose::Answer;

/// A length of time. Two events exactly this far apart keep a rule either way: they are far enough apart for a limit,
/// and close enough for a prerequisite.
#[derive(Clone, Debug)]
pub struct Window {
    length: Nanos,
    text: Text,
}

impl Window {
    /// Reads amounts with units, such as `15m` or `1h30m`.
    pub fn parse(text: &str, span: Span) -> Result<Self, Diagnostic> {
        match length_of(text).filter(|length| *length > 0) {
            Some(length) => Ok(Self { length, text: text.into() }),
            None => Err(Diagnostic::new("invalid-argument", span, format!("`{}` is not a duration", safe(text)))
                .with_help("write it like `90s`, `15m`, `1h30m` or `7d`")),
        }
    }

    pub fn duration(&self) -> Duration {
        Duration::from_nanos(self.length.unsigned_abs())
    }

    /// Whether what happened `then` no longer counts towards a limit. Without both times, it still does.
    pub(crate) fn has_expired(&self, then: Option<Nanos>, now: Option<Nanos>) -> bool {
        then.zip(now).is_some_and(|(then, now)| now.saturating_sub(then) >= self.length)
    }

    /// Whether `later` is soon enough after `earlier`.
    pub(crate) fn reaches(&self, earlier: Option<Nanos>, later: Option<Nanos>) -> Answer {
        match earlier.zip(later) {
            Some((earlier, later)) => (later.saturating_sub(earlier) <= self.length).into(),
            None => Answer::Unknown(UNTIMED.into()),
        }
    }

    /// Such as ` within 15m`, or nothing.
    pub(crate) fn label(window: Option<&Self>) -> String {
        window.map(|window| format!(" within {window}")).unwrap_or_default()
    }
}

pub(crate) const UNTIMED: &str = "`within` needs the times of calls, which were not recorded";

fn length_of(text: &str) -> Option<Nanos> {
    const SECOND: Nanos = 1_000_000_000;
    let (mut rest, mut total) = (text.trim(), Number::ZERO);
    while !rest.is_empty() {
        let (amount, tail) = rest.split_at_checked(rest.find(char::is_alphabetic)?)?;
        let (unit, tail) = tail.split_at_checked(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()))?;
        let unit: Nanos = match unit {
            "ms" => SECOND / 1_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3_600 * SECOND,
            "d" => 86_400 * SECOND,
            "w" => 604_800 * SECOND,
            _ => return None,
        };
        let amount = amount.trim().parse::<Number>().ok().filter(|amount| !amount.is_negative())?;
        (rest, total) = (tail, &total + &(&amount * &unit.into()));
    }
    total.as_i64()
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&safe(&self.text))
    }
}
