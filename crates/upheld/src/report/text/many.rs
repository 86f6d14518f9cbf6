//! Many runs: a table by rule, and the first few examples of each way that a rule did not pass.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use upheld_model::text::{counted, escaped};
use upheld_rules::Status;

use super::{write_cures, write_rule, write_why};
use crate::render::rule_name;
use crate::{CheckedRun, Palette, Summary};

const EXAMPLES: usize = 3;
const CURES: usize = 5;

/// What is kept of the runs that did not pass.
#[derive(Default)]
pub(super) struct Digest {
    /// By status and rule, so that a rule that often fails cannot crowd out one that seldom does.
    examples: BTreeMap<(Reverse<Status>, usize), Vec<Example>>,
    cures: Vec<String>,
}

struct Example {
    explanation: String,
    place: String,
}

impl Digest {
    pub(super) fn add(&mut self, run: &CheckedRun<'_>) {
        let recording = &run.recording;
        for (rule, (_, result)) in run.results().enumerate().filter(|(_, (_, result))| result.status != Status::Pass) {
            let examples = self.examples.entry((Reverse(result.status), rule)).or_default();
            let is_known_reason = || examples.iter().any(|example| example.explanation == result.explanation);
            if examples.len() < EXAMPLES && !(result.status == Status::NotEvaluated && is_known_reason()) {
                let call = result.calls.first().map(|call| format!(", call {call}")).unwrap_or_default();
                let place = format!("{}, run {}{call}", escaped(&recording.source), crate::render::run_name(recording));
                examples.push(Example { explanation: result.explanation.to_string(), place });
            }
        }
        for cure in run.cures() {
            if self.cures.len() < CURES && !self.cures.contains(cure) {
                self.cures.push(cure.clone());
            }
        }
    }

    pub(super) fn write(&self, summary: &Summary<'_>, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let Palette { quiet, strong, .. } = palette;
        for (&(Reverse(status), rule), examples) in &self.examples {
            let Some(tally) = summary.rules.get(rule) else { continue };
            let runs = tally.results.of(status);
            write_rule(tally.rule, status, &format!(" in {}", counted(runs, "run")), palette, out)?;
            write_why(tally.rule, status, palette, out)?;
            for Example { explanation, place } in examples {
                writeln!(out, "  {explanation}\n    {quiet}{place}{quiet:#}")?;
            }
            if let more @ 1.. = runs - examples.len() {
                writeln!(out, "  {quiet}and {}{quiet:#}", counted(more, "more run"))?;
            }
            writeln!(out)?;
        }
        write_cures(&self.cures, palette, out)?;
        write_table(summary, palette, out)?;

        let idle: Vec<_> = summary.rules.iter().filter(|tally| tally.never_applied()).collect();
        if !idle.is_empty() {
            writeln!(out, "{strong}never applied{strong:#}  {quiet}no run gave these anything to judge{quiet:#}")?;
            idle.iter().try_for_each(|tally| writeln!(out, "  {}", rule_name(tally.rule)))?;
            writeln!(out)?;
        }
        if summary.joined_runs > 0 {
            writeln!(out, "{quiet}{} joined from several traces{quiet:#}\n", counted(summary.joined_runs, "run"))?;
        }
        Ok(())
    }
}

/// The rule comes last, since a statement can be of any length.
fn write_table(summary: &Summary<'_>, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let Palette { bad, doubtful, quiet, .. } = palette;
    let width = summary.runs.total().to_string().len().max("applied".len());
    writeln!(out, "{quiet}{:>width$}  {:>width$}  not evaluated    rule{quiet:#}", "applied", "failed")?;
    for tally in &summary.rules {
        let cell = |count: usize, width: usize, style| {
            let style = if count == 0 { quiet } else { style };
            format!("{style}{count:>width$}{style:#}")
        };
        let counts = tally.results;
        let failed =
            cell(counts.hard_fail + counts.soft_fail, width, if counts.hard_fail > 0 { bad } else { doubtful });
        let unjudged = cell(counts.not_evaluated, "not evaluated".len(), doubtful);
        let mark = if tally.never_applied() { "-".to_owned() } else { palette.mark(counts.worst()) };
        writeln!(out, "{:>width$}  {failed}  {unjudged}  {mark} {}", tally.applied, rule_name(tally.rule))?;
    }
    writeln!(out)
}
