//! What the steps of a task give: as data, and as a checklist for an agent or a person.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};
use upheld_model::Text;
use upheld_model::text::{clipped, counted, escaped, safe};
use upheld_rules::Status;

use super::oracles::Finding;
use super::plan::{Phase, Predicate};
use super::{Report, Verdict, Violation, ViolationKind as Kind};
use crate::Palette;
use crate::render::sentence;

/// One predicate, and what its oracle found.
#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub id: Text,
    pub phase: Phase,
    pub description: String,
    /// `None` if the oracle could not tell.
    pub passed: Option<bool>,
    /// Such as the files that changed, or the tail of a command's output. Bounded, and fit for a terminal.
    pub details: Vec<String>,
    /// Whether no further work could make it pass.
    pub is_final: bool,
}

/// What [`super::Task::begin`] did.
#[derive(Clone, Debug, Serialize)]
pub struct Beginning {
    /// False if a precondition does not hold. Nothing is recorded then.
    pub has_begun: bool,
    pub specification_sha256: String,
    /// How many files the baselines hold.
    pub files: usize,
    /// The preconditions.
    pub items: Vec<Item>,
}

/// What [`super::Task::check`] found.
#[derive(Clone, Debug)]
pub struct Completion {
    /// The two documents, as JSON, from which anyone can derive `report` again.
    pub specification: String,
    pub observation: String,
    pub report: Report,
    /// Whether the task was begun. If not, nothing shows that the contract is what it was.
    pub is_pinned: bool,
    /// The parts of the specification that differ from its pin. If there is one, no oracle ran.
    pub changed: Vec<String>,
    pub items: Vec<Item>,
    /// Remarks on how the trace was read.
    pub notes: Vec<String>,
}

impl Item {
    pub(super) fn new(predicate: &Predicate, finding: &Finding) -> Self {
        const DETAIL_CHARS: usize = 1_000;
        let lines = finding.details.iter().flat_map(|detail| detail.lines());
        Self {
            id: predicate.id.clone(),
            phase: predicate.phase,
            description: predicate.description.clone(),
            passed: finding.passed,
            details: lines.map(|line| clipped(line, DETAIL_CHARS).into_owned()).collect(),
            is_final: finding.is_final && finding.passed != Some(true),
        }
    }

    fn write(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let status = match self.passed {
            Some(true) => Status::Pass,
            Some(false) => Status::HardFail,
            None => Status::NotEvaluated,
        };
        let Palette { strong, .. } = palette;
        writeln!(
            out,
            "{} {strong}{}{strong:#}  {}",
            palette.mark(status),
            safe(&self.id),
            sentence(&self.description)
        )?;
        self.details.iter().try_for_each(|line| writeln!(out, "    {line}"))
    }
}

impl Beginning {
    pub fn write_text(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let Palette { good, bad, .. } = palette;
        self.items.iter().try_for_each(|item| item.write(palette, out))?;
        if !self.items.is_empty() {
            writeln!(out)?;
        }
        if !self.has_begun {
            return writeln!(out, "{bad}NOT BEGUN{bad:#}  a precondition does not hold, so nothing was recorded");
        }
        let files = if self.files > 0 { format!(", with {}", counted(self.files, "file")) } else { String::new() };
        writeln!(out, "{good}BEGUN{good:#}  pinned {}{files}", self.specification_sha256)
    }

    pub fn to_json(&self) -> Value {
        json!(self)
    }
}

impl Completion {
    /// Whether the task is incomplete, and more work could complete it.
    ///
    /// It could not after a breach, a spent budget or a call that broke a rule, or where evidence is lacking that the
    /// agent cannot bring, such as a baseline or a whole trace.
    pub fn can_be_mended(&self) -> bool {
        let is_final = |violation: &Violation| match violation.kind() {
            Kind::BudgetExceeded | Kind::UnknownUsage => violation.subject() != Some("max_output_bytes"),
            kind => matches!(kind, Kind::UnclassifiedEffect | Kind::UnknownAuthorization),
        };
        self.report.verdict == Verdict::Incomplete
            && !self.items.iter().any(|item| item.is_final)
            && !self.report.violations.iter().any(is_final)
    }

    pub fn write_text(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let failed = palette.mark(Status::HardFail);
        self.items.iter().try_for_each(|item| item.write(palette, out))?;
        if self.changed.is_empty() {
            for violation in self.report.violations.iter().filter(|violation| !is_told_by_an_item(violation)) {
                let (mark, advice) = match violation.kind() {
                    Kind::UnclassifiedEffect => (Status::NotEvaluated, "; list its tool under `effect_classes`"),
                    Kind::UnknownAuthorization => (Status::NotEvaluated, "; only a guard's ledger records approvals"),
                    Kind::UnknownUsage => (Status::NotEvaluated, ""),
                    Kind::MissingEffect => (Status::HardFail, "; a call counts if it returned and did not fail"),
                    _ => (Status::HardFail, ""),
                };
                writeln!(out, "{} {violation}{advice}", palette.mark(mark))?;
            }
        } else {
            writeln!(out, "{failed} the contract has changed since the task began, so nothing was run")?;
            self.changed.iter().try_for_each(|part| writeln!(out, "    changed: {}", escaped(part)))?;
        }

        let held = self.items.iter().filter(|item| item.passed == Some(true)).count();
        let tally = format!("{held} of {} passed", counted(self.items.len(), "check"));
        let (style, advice) = match self.report.verdict {
            Verdict::Complete if self.is_pinned => (palette.good, tally),
            Verdict::Complete => (palette.good, format!("{tally}, under a contract that no `begin` has pinned")),
            _ if !self.changed.is_empty() => (palette.bad, "put the contract back as it was".into()),
            _ if self.can_be_mended() => (palette.bad, format!("{tally}; mend the rest, and check again")),
            _ => (palette.bad, format!("{tally}; more work alone cannot complete this task")),
        };
        writeln!(out, "\n{style}{}{style:#}  {advice}", self.report.verdict.name().replace('_', " ").to_uppercase())
    }

    /// The checklist, and under `report` the report.
    pub fn to_json(&self) -> Value {
        json!({
            "verdict": self.report.verdict.name(),
            "can_be_mended": self.can_be_mended(),
            "is_pinned": self.is_pinned,
            "changed": self.changed,
            "items": self.items,
            "notes": self.notes,
            "report_sha256": self.report.sha256(),
            "report": serde_json::from_str::<Value>(&self.report.to_json()).unwrap_or_default(),
        })
    }
}

fn is_told_by_an_item(violation: &Violation) -> bool {
    match violation.kind() {
        Kind::FailedPredicate | Kind::UndecidedPredicate => true,
        Kind::MissingOutput | Kind::MissingValidation | Kind::MissingArtifact => true,
        Kind::UnknownUsage => violation.subject() == Some("max_output_bytes"),
        _ => false,
    }
}
