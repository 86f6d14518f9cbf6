//! The report for GitHub Actions: workflow commands that annotate, and Markdown for the step's summary.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use upheld_model::text::{counted, escaped};
use upheld_rules::Status;

use super::text::{in_words, write_verdict};
use crate::render::{rule_name, run_name};
use crate::{CheckedRun, Palette, Renderer, Summary};

/// GitHub shows this many annotations of each level in a step.
const LISTED: usize = 10;

/// Writes annotations, and keeps the summary for the caller.
#[derive(Default)]
pub struct Github {
    /// The first results of each status, and how many there were.
    results: BTreeMap<Status, (Vec<Note>, usize)>,
    markdown: String,
}

pub struct Note {
    status: Status,
    source: String,
    rule: String,
    text: String,
}

impl Github {
    /// For the file that `GITHUB_STEP_SUMMARY` names.
    pub fn summary(&self) -> &str {
        &self.markdown
    }
}

impl Renderer<'_> for Github {
    type Prepared = Vec<Note>;

    fn prepare(&self, run: CheckedRun<'_>) -> Vec<Note> {
        let troubles = run.results().filter(|(_, result)| result.status != Status::Pass);
        let notes = troubles.map(|(rule, result)| Note {
            status: result.status,
            source: run.recording.source.to_string(),
            rule: rule_name(rule).into_owned(),
            text: format!("run {}: {}", run_name(&run.recording), result.explanation),
        });
        notes.collect()
    }

    fn add(&mut self, notes: Vec<Note>, _: &mut dyn Write) -> io::Result<()> {
        for note in notes {
            let (listed, count) = self.results.entry(note.status).or_default();
            *count += 1;
            listed.extend((listed.len() < LISTED).then_some(note));
        }
        Ok(())
    }

    fn finish(&mut self, summary: &Summary<'_>, out: &mut dyn Write) -> io::Result<()> {
        let mut verdict = Vec::new();
        write_verdict(summary, Palette::PLAIN, &mut verdict)?;
        let page = &mut self.markdown;
        let _ = writeln!(page, "### upheld: {}", String::from_utf8_lossy(&verdict));
        *page += "| Rule | Applied | Failed | Failed softly | Not evaluated |\n|---|--:|--:|--:|--:|\n";
        for tally in &summary.rules {
            let (rule, counts) = (plain(&rule_name(tally.rule)), tally.results);
            let _ = writeln!(
                page,
                "| {rule} | {} | {} | {} | {} |",
                tally.applied, counts.hard_fail, counts.soft_fail, counts.not_evaluated
            );
        }
        *page += "\n";
        for error in summary.remarks.errors.iter().take(LISTED) {
            annotate("error", &error.source, "input error", &error.to_string(), out)?;
            let _ = writeln!(page, "- **input error**: {}", plain(&error.to_string()));
        }
        for (status, (listed, count)) in self.results.iter().rev() {
            let level = match status {
                Status::HardFail => "error",
                Status::NotEvaluated => "warning",
                Status::SoftFail | Status::Pass => "notice",
            };
            for Note { source, rule, text, .. } in listed {
                annotate(level, source, &format!("{rule} {}", in_words(*status)), text, out)?;
                let _ =
                    writeln!(page, "- {} **{}** in {}, {}", plain(rule), in_words(*status), plain(source), plain(text));
            }
            if *count > listed.len() {
                let _ = writeln!(page, "- and {} {}", counted(count - listed.len(), "more result"), in_words(*status));
            }
        }
        out.write_all(&verdict)
    }
}

fn annotate(level: &str, file: &str, title: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
    let data = |text| escaped(text).replace('%', "%25");
    let property = |text| data(text).replace(':', "%3A").replace(',', "%2C");
    writeln!(out, "::{level} file={},title={}::{}", property(file), property(title), data(text))
}

/// A code span, in which GitHub makes no link, mention or markup. A bar would end a table's cell, so its twin stands in.
fn plain(text: &str) -> String {
    let fence = "`".repeat(text.split(|character| character != '`').map(str::len).max().unwrap_or(0) + 1);
    format!("{fence} {} {fence}", escaped(text).replace('|', "\u{2223}"))
}
