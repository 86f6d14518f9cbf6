//! Reports for people.

use std::io::{self, Write};
use std::path::Path;

use upheld_model::text::{counted, escaped, safe};
use upheld_rules::Status;

use super::{Report, Signed, Verdict, Verified, VerifyError};
use crate::Palette;

/// Each violation, then the verdict.
pub fn write_report(report: &Report, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    let quiet = palette.quiet;
    for violation in &report.violations {
        writeln!(out, "{} {violation}  {quiet}{}{quiet:#}", palette.mark(Status::HardFail), violation.code())?;
    }
    if report.omitted() > 0 {
        writeln!(out, "  and {} more", report.omitted())?;
    }
    if !report.violations.is_empty() {
        writeln!(out)?;
    }
    writeln!(out, "{}", summary(report, palette))
}

fn summary(report: &Report, palette: Palette) -> String {
    let style = if report.verdict == Verdict::Complete { palette.good } else { palette.bad };
    let verdict = format!("{style}{}{style:#}", report.verdict.name().replace('_', " ").to_uppercase());
    let Some(id) = &report.specification_id else { return verdict };
    let (satisfied, required) = (report.counts.satisfied_predicates, report.counts.required_predicates);
    format!("{verdict}  {}: {satisfied} of {} satisfied", safe(id), counted(required, "predicate"))
}

impl Verified {
    pub fn render(&self, path: &Path, palette: Palette) -> String {
        let signed = match self.signed {
            Signed::No => "it is not signed",
            Signed::ByUnknownKey => "its signer is unchecked, as no key was given",
            Signed::ByGivenKey => "this key signed it",
        };
        let (heading, summary) = (heading(path, Status::Pass, palette), summary(&self.report, palette));
        format!("{heading}\n  it follows from its documents, and {signed}\n  {summary}")
    }
}

impl VerifyError {
    pub fn render(&self, path: &Path, palette: Palette) -> String {
        format!("{}\n  not verified: {}", heading(path, Status::HardFail, palette), escaped(&self.to_string()))
    }
}

fn heading(path: &Path, status: Status, palette: Palette) -> String {
    format!("{} {}", palette.mark(status), escaped(&path.to_string_lossy()))
}
