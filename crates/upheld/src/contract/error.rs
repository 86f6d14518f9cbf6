//! What is wrong with a contract, as data and as underlined source lines.

use std::fmt;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use serde::Serialize;
use upheld_model::text::{clipped, counted, escaped};
use upheld_model::{Diagnostic, Span};

use crate::Palette;
use crate::render::json;

/// Problems that are spelled out. The rest are counted.
pub(crate) const LISTED: usize = 50;
/// Characters of a line that are shown before the underlined part, in it, and after it.
const EXCERPT_CHARS: usize = 100;

/// The problems that keep a contract from loading, in source order.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ContractError {
    #[serde(rename = "errors")]
    problems: Vec<Problem>,
    omitted: usize,
}

/// One thing that is wrong with a contract.
#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    /// The file, or `<rule N>` for the Nth statement that was given on its own.
    pub source: String,
    #[serde(flatten)]
    pub place: Option<Place>,
    /// A stable name for the kind of problem, such as `unknown-key`.
    pub code: &'static str,
    pub message: String,
    pub help: Option<String>,
}

/// Where a problem is. Lines, and characters in them, count from 1.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub line: usize,
    pub column: usize,
    /// The line, bounded and fit for a terminal.
    #[serde(skip)]
    excerpt: String,
    #[serde(skip)]
    underlined: Span,
}

impl ContractError {
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Each problem, with its source line underlined.
    pub fn render(&self, palette: Palette) -> String {
        let mut blocks: Vec<String> =
            self.problems.iter().map(|problem| problem.render(Level::ERROR, palette)).collect();
        if self.omitted > 0 {
            blocks.push(format!("and {}", counted(self.omitted, "more error")));
        }
        blocks.join("\n\n")
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        json::write_line(self, out)
    }

    pub(super) fn add(&mut self, source: &str, code: &'static str, message: String, help: Option<&str>) {
        self.problems.push(Problem { source: source.into(), place: None, code, message, help: help.map(Into::into) });
    }

    pub(super) fn append(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.omitted += other.omitted;
    }

    pub(crate) fn add_at(&mut self, source: &str, text: &str, diagnostic: Diagnostic) {
        if self.problems.len() >= LISTED {
            self.omitted += 1;
            return;
        }
        let Diagnostic { code, message, span, help } = diagnostic;
        let help = help.or_else(|| no_break_space(text).filter(|_| code == "yaml-syntax"));
        let help = help.or_else(|| super::quoting::advice(code, text, span.start));
        self.problems.push(Problem { source: source.into(), place: Some(Place::of(text, &span)), code, message, help });
    }
}

/// Text that was pasted from a web page looks right, and fails on a later line.
fn no_break_space(text: &str) -> Option<String> {
    let line = text.lines().position(|line| line.contains('\u{a0}'))? + 1;
    Some(format!("line {line} has a no-break space (U+00A0), which YAML does not take for a space"))
}

impl fmt::Display for ContractError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(Palette::PLAIN))
    }
}

impl std::error::Error for ContractError {}

impl Problem {
    pub(crate) fn render(&self, level: Level<'_>, palette: Palette) -> String {
        let renderer = if palette == Palette::PLAIN { Renderer::plain() } else { Renderer::styled() };
        // Excerpts are bounded already, and must not be cut a second time.
        let renderer = renderer.term_width(usize::from(u16::MAX));
        let title = level.primary_title(escaped(&self.message)).id(self.code);
        let origin = Origin::path(escaped(&self.source));
        let group = match &self.place {
            None => title.element(origin),
            Some(Place { line, column, excerpt, underlined }) => {
                let underline = AnnotationKind::Primary.span(underlined.clone());
                let snippet = Snippet::source(excerpt).line_start(*line).annotation(underline);
                // The renderer counts the column in the excerpt, which may have been cut or escaped.
                if excerpt.get(..underlined.start).is_some_and(|before| before.chars().count() + 1 == *column) {
                    title.element(snippet.path(escaped(&self.source)))
                } else {
                    title.element(origin.line(*line).char_column(*column)).element(snippet)
                }
            }
        };
        renderer.render(&[group.elements(self.help.iter().map(|help| Level::HELP.message(escaped(help))))])
    }
}

impl Place {
    /// A span of several lines is underlined on its first.
    pub(crate) fn of(text: &str, span: &Span) -> Self {
        // An error at the very end belongs to the last line that has anything on it.
        let start = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let (earlier, later) = text.split_at(start);
        let before = earlier.rsplit(['\n', '\r']).next().unwrap_or_default();
        let rest = later.split(['\n', '\r']).next().unwrap_or_default();
        let (marked, after) = rest.split_at(rest.floor_char_boundary(span.len()));

        let column = before.chars().count() + 1;
        let hidden = column.saturating_sub(EXCERPT_CHARS + 1);
        let before: String = "…".chars().take(hidden).chain(before.chars().skip(hidden)).collect();
        let fit = |part: &str, width| clipped(&part.replace('\t', " "), width).into_owned();
        let (before, marked) = (fit(&before, EXCERPT_CHARS + 1), fit(marked, EXCERPT_CHARS));
        Self {
            line: earlier.matches('\n').count() + earlier.matches('\r').count() - earlier.matches("\r\n").count() + 1,
            column,
            underlined: before.len()..before.len() + marked.len(),
            excerpt: format!("{before}{marked}{}", fit(after, EXCERPT_CHARS)),
        }
    }
}
