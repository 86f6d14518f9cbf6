//! The report for people: one run in detail, or a digest of many.

mod many;
pub(super) mod one;

use std::io::{self, Write};

use upheld_model::text::{counted, escaped};
use upheld_rules::{Rule, Status};

use crate::render::{rule_name, sentence};
use crate::{CheckedRun, Counts, Palette, Renderer, Summary, Verdict};

pub(crate) struct Text {
    palette: Palette,
    /// `None` where there is one run.
    digest: Option<many::Digest>,
}

impl Text {
    pub(crate) fn new(palette: Palette) -> Self {
        Self { palette, digest: None }
    }
}

impl<'a> Renderer<'a> for Text {
    type Prepared = Option<Box<CheckedRun<'a>>>;

    const SHOWS_CALLS: bool = true;

    fn begin(&mut self, runs: usize, _: &mut dyn Write) -> io::Result<()> {
        self.digest = (runs > 1).then(many::Digest::default);
        Ok(())
    }

    fn prepare(&self, run: CheckedRun<'a>) -> Self::Prepared {
        (self.digest.is_none() || run.status() != Status::Pass).then(|| Box::new(run))
    }

    fn add(&mut self, run: Self::Prepared, out: &mut dyn Write) -> io::Result<()> {
        match (run, &mut self.digest) {
            (Some(run), None) => one::write(&run, self.palette, out)?,
            (Some(run), Some(digest)) => digest.add(&run),
            (None, _) => {}
        }
        Ok(())
    }

    fn finish(&mut self, summary: &Summary<'a>, out: &mut dyn Write) -> io::Result<()> {
        if let Some(digest) = &self.digest {
            digest.write(summary, self.palette, out)?;
        }
        write_verdict(summary, self.palette, out)
    }
}

pub(super) fn write_verdict(summary: &Summary<'_>, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let (word, style) = match summary.verdict() {
        Verdict::Passed => ("PASSED", palette.good),
        Verdict::Failed => ("FAILED", palette.bad),
        Verdict::Error => ("ERROR", palette.bad),
        Verdict::NotEvaluated => ("NOT EVALUATED", palette.doubtful),
    };
    let totals = match summary.runs.total() {
        0 => "no run to check".to_owned(),
        1 => {
            let mut rules = Counts::default();
            summary.rules.iter().for_each(|tally| rules.add(tally.results.worst()));
            breakdown(rules, "rule")
        }
        _ => breakdown(summary.runs, "run"),
    };
    let errors = match summary.remarks.errors.len() {
        0 => String::new(),
        errors => format!("{}; ", counted(errors, "input error")),
    };
    writeln!(out, "{style}{word}{style:#}  {errors}{totals}")
}

/// `5 rules: 1 failed, 4 passed`.
fn breakdown(counts: Counts, noun: &str) -> String {
    let worst_first = [Status::HardFail, Status::NotEvaluated, Status::SoftFail, Status::Pass];
    let occurred = worst_first.into_iter().filter(|status| counts.of(*status) > 0);
    let parts: Vec<String> = occurred.map(|status| format!("{} {}", counts.of(status), in_words(status))).collect();
    format!("{}: {}", counted(counts.total(), noun), parts.join(", "))
}

pub(super) fn in_words(status: Status) -> &'static str {
    match status {
        Status::Pass => "passed",
        Status::SoftFail => "failed softly",
        Status::NotEvaluated => "not evaluated",
        Status::HardFail => "failed",
    }
}

/// Opens what is said about a rule that did not pass.
fn write_rule(rule: &Rule, status: Status, remark: &str, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let Palette { strong, quiet, .. } = palette;
    let (mark, name, words) = (palette.mark(status), rule_name(rule), in_words(status));
    writeln!(out, "{mark} {strong}{name}{strong:#}  {quiet}{words}{remark}{quiet:#}")
}

fn write_why(rule: &Rule, status: Status, Palette { quiet, .. }: Palette, out: &mut dyn Write) -> io::Result<()> {
    let why = rule.why.as_ref().filter(|_| status != Status::NotEvaluated);
    why.map_or(Ok(()), |why| writeln!(out, "  {quiet}why: {}{quiet:#}", sentence(why)))
}

fn write_cures(cures: &[String], Palette { strong, .. }: Palette, out: &mut dyn Write) -> io::Result<()> {
    for cure in cures {
        writeln!(out, "{strong}missing{strong:#}: {}", escaped(cure))?;
    }
    if cures.is_empty() { Ok(()) } else { writeln!(out) }
}
