//! One run: each rule that did not pass, among the calls that show why, then those that did.

use std::cmp::Reverse;
use std::io::{self, Write};

use upheld_rules::{RecordSource, Status};

use super::{write_cures, write_rule, write_why};
use crate::render::calls::write_excerpt;
use crate::render::{rule_name, run_heading};
use crate::{CheckedRun, Palette};

pub(in crate::report) fn write(run: &CheckedRun<'_>, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{}\n", run_heading(&run.recording, palette))?;

    let (passed, mut others): (Vec<_>, Vec<_>) = run.results().partition(|(_, result)| result.status == Status::Pass);
    others.sort_by_key(|(_, result)| Reverse(result.status));
    for (rule, result) in others {
        let records = match result.records_from {
            Some(RecordSource::World) => " on the world's records",
            Some(RecordSource::Run) => " on the run's own records",
            None => "",
        };
        write_rule(rule, result.status, records, palette, out)?;
        writeln!(out, "  {}", result.explanation)?;
        write_why(rule, result.status, palette, out)?;
        if !result.calls.is_empty() || !result.related.is_empty() {
            writeln!(out)?;
            write_excerpt(run.recording.run.calls(), result, palette, out)?;
        }
        writeln!(out)?;
    }
    write_cures(run.cures(), palette, out)?;

    let quiet = palette.quiet;
    for (rule, result) in &passed {
        if result.applied {
            writeln!(out, "{} {}", palette.mark(Status::Pass), rule_name(rule))?;
        } else {
            writeln!(out, "{quiet}- {}  had nothing to judge{quiet:#}", rule_name(rule))?;
        }
    }
    if passed.is_empty() { Ok(()) } else { writeln!(out) }
}
