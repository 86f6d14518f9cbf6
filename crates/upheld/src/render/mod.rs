//! The parts that several outputs are made of.

pub(crate) mod calls;
pub(crate) mod json;

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use upheld_model::text::{clipped, counted, escaped, safe};
use upheld_read::Recording;
use upheld_rules::{Rule, Status};

/// The colours of text for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Palette {
    pub(crate) good: Style,
    pub(crate) bad: Style,
    pub(crate) doubtful: Style,
    pub(crate) strong: Style,
    pub(crate) quiet: Style,
}

impl Palette {
    /// No escape codes at all.
    pub const PLAIN: Self = {
        let none = Style::new();
        Self { good: none, bad: none, doubtful: none, strong: none, quiet: none }
    };

    pub const ANSI: Self = Self {
        good: AnsiColor::Green.on_default().bold(),
        bad: AnsiColor::Red.on_default().bold(),
        doubtful: AnsiColor::Yellow.on_default().bold(),
        strong: Style::new().bold(),
        quiet: Style::new().dimmed(),
    };

    /// A one-line error, for standard error.
    pub fn error(self, message: &str) -> String {
        let bad = self.bad;
        format!("{bad}error{bad:#}: {}", escaped(message))
    }

    /// A sign that tells the status without its colour, too.
    pub(crate) fn mark(self, status: Status) -> String {
        let (sign, style) = match status {
            Status::Pass => ('✓', self.good),
            Status::SoftFail => ('!', self.doubtful),
            Status::NotEvaluated => ('?', self.doubtful),
            Status::HardFail => ('✗', self.bad),
        };
        format!("{style}{sign}{style:#}")
    }
}

/// A rule without an id is named by its statement, which may be long.
pub(crate) fn rule_name(rule: &Rule) -> Cow<'_, str> {
    clipped(&rule.id, 160)
}

/// A longer text of the user's, on one line.
pub(crate) fn sentence(text: &str) -> String {
    clipped(&text.trim().replace('\n', " "), 400).into_owned()
}

/// The line that opens a run: where it is from, its id and its size.
pub(crate) fn run_heading(recording: &Recording, palette: Palette) -> String {
    let Palette { strong, quiet, .. } = palette;
    let facts = match recording.traces {
        0 => "a world, with no trace".to_owned(),
        traces => {
            let joined = if traces > 1 { format!(", joined from {traces} traces") } else { String::new() };
            format!("run {}, {}{joined}", run_name(recording), counted(recording.run.calls().len(), "call"))
        }
    };
    format!("{strong}{}{strong:#}  {quiet}{facts}{quiet:#}", escaped(&recording.source))
}

/// A run's id, or else its position in its file, as many transcripts have no id.
pub(crate) fn run_name(recording: &Recording) -> String {
    if recording.run.id.is_empty() { format!("#{}", recording.index) } else { safe(&recording.run.id).to_string() }
}
