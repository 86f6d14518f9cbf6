//! The report as JUnit XML. A run is a test case.

use std::fmt::{self, Write as _};
use std::io::{self, Write};

use upheld_model::text::escaped;
use upheld_rules::Status;

use super::text::in_words;
use crate::render::{rule_name, run_name};
use crate::{CheckedRun, Renderer, Summary};

pub(crate) struct Junit {
    name: String,
    /// The totals come first in the file, so the cases wait here.
    cases: String,
}

/// Text that stays text in an element or an attribute.
struct Xml<'a>(&'a str);

impl Junit {
    pub(crate) fn new(contract: Option<&str>) -> Self {
        Self { name: contract.unwrap_or("upheld").to_owned(), cases: String::new() }
    }
}

impl Renderer<'_> for Junit {
    type Prepared = String;

    fn prepare(&self, run: CheckedRun<'_>) -> String {
        let troubles = || run.results().filter(|(_, result)| result.status != Status::Pass);
        let mut lines = String::new();
        for (rule, result) in troubles() {
            let _ =
                writeln!(lines, "{} {}: {}", Xml(&rule_name(rule)), in_words(result.status), Xml(&result.explanation));
        }
        let worst = troubles().find(|(_, result)| result.status == run.status());
        let message =
            worst.map(|(rule, result)| format!("{}: {}", rule_name(rule), result.explanation)).unwrap_or_default();
        let inside = match run.status() {
            Status::Pass => String::new(),
            Status::SoftFail => format!("<system-out>{lines}</system-out>"),
            Status::NotEvaluated => format!(r#"<skipped message="{}">{lines}</skipped>"#, Xml(&message)),
            Status::HardFail => format!(r#"<failure type="hard_fail" message="{}">{lines}</failure>"#, Xml(&message)),
        };
        case(&run.recording.source, &format!("run {}", run_name(&run.recording)), &inside)
    }

    fn add(&mut self, case: String, _: &mut dyn Write) -> io::Result<()> {
        self.cases += &case;
        Ok(())
    }

    fn finish(&mut self, summary: &Summary<'_>, out: &mut dyn Write) -> io::Result<()> {
        let mut errors: Vec<(&str, String)> =
            summary.remarks.errors.iter().map(|error| (error.source.as_str(), error.to_string())).collect();
        errors.extend(summary.why_undecided().map(|why| (self.name.as_str(), why)));
        let (name, runs, count) = (Xml(&self.name), summary.runs, errors.len());
        let totals =
            format!(r#"name="{name}" tests="{}" failures="{}" errors="{count}""#, runs.total() + count, runs.hard_fail);
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        write!(out, "<testsuites {totals}>\n<testsuite {totals} skipped=\"{}\">\n{}", runs.not_evaluated, self.cases)?;
        for (number, (source, error)) in (1..).zip(&errors) {
            let inside = format!(r#"<error type="input" message="{}"/>"#, Xml(error));
            out.write_all(case(source, &format!("input error {number}"), &inside).as_bytes())?;
        }
        out.write_all(b"</testsuite>\n</testsuites>\n")
    }
}

fn case(source: &str, name: &str, inside: &str) -> String {
    format!("<testcase classname=\"{}\" name=\"{}\">{inside}</testcase>\n", Xml(source), Xml(name))
}

impl fmt::Display for Xml<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        escaped(self.0).chars().try_for_each(|character| match character {
            '<' | '>' | '&' | '"' => write!(f, "&#{};", u32::from(character)),
            // XML has no way to write these.
            '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            other => f.write_char(other),
        })
    }
}
