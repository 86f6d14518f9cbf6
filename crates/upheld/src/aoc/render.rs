//! A validation as text and as JSON.

use std::io::{self, Write};

use annotate_snippets::Level;
use serde::{Serialize, Serializer};
use upheld_aoc::{Entry, Report};
use upheld_model::text::{counted, escaped};
use upheld_rules::Status;

use super::{DocumentFile, Validation};
use crate::contract::LISTED;
use crate::render::json;
use crate::{Palette, Place, Problem, Verdict};

const DOC: &str = "docs/aoc.md#codes";

/// An entry with its place.
#[derive(Serialize)]
struct Located<'a> {
    code: &'static str,
    path: &'a str,
    message: &'a str,
    severity: &'static str,
    doc: &'static str,
    help: Option<&'a str>,
    source: &'a str,
    line: usize,
    column: usize,
    #[serde(skip)]
    entry: &'a Entry,
}

#[derive(Serialize)]
struct Json<'a> {
    valid: bool,
    errors: Vec<Located<'a>>,
    findings: Vec<Located<'a>>,
    lints: Vec<Located<'a>>,
    documents: Vec<Conformance<'a>>,
    unreadable: Vec<String>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Conformance<'a> {
    source: &'a str,
    level: &'static str,
}

impl Serialize for Validation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let all = |severity, list: fn(&Report) -> &[Entry]| {
            self.documents.iter().flat_map(|(file, report)| locate(file, list(report), severity)).collect()
        };
        let levels =
            self.documents.iter().map(|(file, report)| Conformance { source: &file.name, level: report.level() });
        Json {
            valid: self.verdict() == Verdict::Passed,
            errors: all("error", |report| &report.errors),
            findings: all("finding", |report| &report.findings),
            lints: all("lint", |report| &report.lints),
            documents: levels.collect(),
            unreadable: self.unreadable.iter().map(ToString::to_string).collect(),
            notes: &self.notes,
        }
        .serialize(serializer)
    }
}

impl Validation {
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        json::write_line(self, out)
    }

    /// Each document's problems, and then a line on each document.
    pub fn write_text(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        for (file, report) in &self.documents {
            write_problems(file, report, palette, out)?;
        }
        for (file, report) in &self.documents {
            let mark = palette.mark(if report.errors.is_empty() { Status::Pass } else { Status::HardFail });
            write!(out, "{mark} {}  {}", escaped(&file.name), report.level())?;
            for (entries, severity) in lists(report).into_iter().filter(|(entries, _)| !entries.is_empty()) {
                write!(out, ", {}", counted(entries.len(), severity))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    /// The notes and what could not be read, for standard error.
    pub fn remarks(&self, palette: Palette) -> String {
        let notes = self.notes.iter().map(|note| format!("note: {}\n", escaped(note)));
        notes.chain(self.unreadable.iter().map(|error| palette.error(&error.to_string()) + "\n")).collect()
    }
}

fn lists(report: &Report) -> [(&[Entry], &'static str); 3] {
    [(&report.errors, "error"), (&report.findings, "finding"), (&report.lints, "lint")]
}

/// The first problems have their source underlined, and the rest get a line each.
fn write_problems(file: &DocumentFile, report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let mut all = lists(report).into_iter().flat_map(|(entries, severity)| locate(file, entries, severity));
    for Located { entry: Entry { code, message, span, help, .. }, severity, .. } in all.by_ref().take(LISTED) {
        let level = if severity == "error" { Level::ERROR } else { Level::WARNING.with_name(severity) };
        let (source, place) = (file.name.clone(), Some(Place::of(&file.text, span)));
        let problem = Problem { source, place, code, message: message.clone(), help: help.clone() };
        writeln!(out, "{}\n", problem.render(level, palette))?;
    }
    all.try_for_each(|Located { source, line, column, severity, code, message, .. }| {
        writeln!(out, "{}:{line}:{column}: {severity}[{code}]: {}", escaped(source), escaped(message))
    })
}

/// One pass over the text serves all the entries, since they are in source order.
fn locate<'a>(
    file: &'a DocumentFile,
    entries: &'a [Entry],
    severity: &'static str,
) -> impl Iterator<Item = Located<'a>> {
    let mut characters = file.text.trim_end().char_indices().peekable();
    let (mut line, mut column, mut previous) = (1, 1, ' ');
    entries.iter().map(move |entry| {
        while let Some((_, character)) = characters.next_if(|(at, _)| *at < entry.span.start) {
            match (std::mem::replace(&mut previous, character), character) {
                ('\r', '\n') => {}
                (_, '\r' | '\n') => (line, column) = (line + 1, 1),
                _ => column += 1,
            }
        }
        let Entry { code, path, message, help, .. } = entry;
        Located {
            code,
            path,
            message,
            severity,
            doc: DOC,
            help: help.as_deref(),
            source: &file.name,
            line,
            column,
            entry,
        }
    })
}
