//! The two halves of a [`Check`], for spans that never end or do not fit one process.
//!
//! Reduce each request to [`Piece`]s wherever it arrives, bring the pieces of a run together, and judge them.
//!
//! ```
//! use upheld::pieces::Judge;
//! use upheld::{Contract, GroupBy, Status};
//!
//! let contract = Contract::builder().statement(r#"forbidden_tools(["delete_account"])"#).build()?;
//! let request = r#"{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "a1", "attributes": [
//!     {"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}},
//!     {"key": "gen_ai.tool.name", "value": {"stringValue": "delete_account"}}]}]}]}]}"#;
//!
//! let judge = Judge::new(&contract, GroupBy::Conversation)?;
//! let reduced = judge.reducer().json("request", request.as_bytes());
//! assert_eq!(judge.collect(&reduced.pieces)?.runs[0].status(), Status::HardFail);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::io::{self, Write};

use upheld_model::text::safe;
pub use upheld_read::RunParts;
pub use upheld_read::pieces::{Link, LoneCall, Outline, Piece, Reduced, Reducer, Threads, Tie};
use upheld_read::{Options, Reading, pieces};

use crate::report::Collect;
use crate::{Check, CheckError, Contract, GroupBy, Remarks, Renderer, Report, Summary};

/// A contract, ready to judge each run with no sight of the others. It gives the results of a [`Check`].
pub struct Judge<'a> {
    check: Check<'a>,
    options: Options,
}

impl<'a> Judge<'a> {
    /// Refuses, by its name, a rule that one run cannot answer.
    pub fn new(contract: &'a Contract, group_by: GroupBy) -> Result<Self, CheckError> {
        let check = Check::new(contract);
        check.has_rules()?;
        if group_by == GroupBy::File {
            return Err(CheckError::Refused("spans cannot be grouped by file here: use conversation or trace".into()));
        }
        for rule in contract.rules() {
            let across_runs = || rule.spans_runs.then(|| "it has scope \"all\", and so reads other runs".to_owned());
            if let Some(why) = across_runs().or_else(|| rule.why_world_is_needed()) {
                return Err(CheckError::Refused(format!(
                    "the rule `{}` needs `upheld check`, since here each run is judged alone and with no world: {why}",
                    safe(&rule.id)
                )));
            }
        }
        let options = Options { needs: check.least_needs(), group_by, format: None, spans: contract.spans().to_vec() };
        Ok(Self { check, options })
    }

    /// Keeps what this contract reads, so its pieces are for no other.
    pub fn reducer(&self) -> Reducer<'_> {
        Reducer::new(&self.options)
    }

    /// What joins a trace to others, given all its pieces.
    pub fn tie<'p>(&self, trace: impl IntoIterator<Item = &'p Piece>) -> Tie {
        pieces::tie(trace, &self.options)
    }

    /// Like [`Judge::tie`], and whether the trace is whole.
    pub fn outline<'p>(&self, trace: impl IntoIterator<Item = &'p Piece>) -> Outline {
        pieces::outline(trace, &self.options)
    }

    /// Groups pieces into runs, and judges those: one on the calling thread, and several on every core.
    /// Give all the pieces of each run, in any order.
    pub fn collect<'p>(&self, pieces: impl IntoIterator<Item = &'p Piece>) -> Result<Report<'a>, CheckError> {
        self.collect_reading(pieces::group(pieces, &self.options))
    }

    /// Judges one of [`Reduced::runs`].
    pub fn collect_whole(&self, run: RunParts) -> Result<Report<'a>, CheckError> {
        self.collect_reading(Reading { runs: vec![run], ..Reading::default() })
    }

    /// Like [`Judge::collect`], in a format of the caller's own. What the renderer needs of a run is not read for it.
    pub fn render<'p, R: Renderer<'a>>(
        &self,
        pieces: impl IntoIterator<Item = &'p Piece>,
        renderer: &mut R,
        out: &mut dyn Write,
    ) -> Result<Summary<'a>, CheckError> {
        self.render_reading(pieces::group(pieces, &self.options), renderer, out)
    }

    fn collect_reading(&self, reading: Reading) -> Result<Report<'a>, CheckError> {
        let mut collected = Collect::default();
        let summary = self.render_reading(reading, &mut collected, &mut io::sink())?;
        Ok(Report { runs: collected.runs, summary })
    }

    fn render_reading<R: Renderer<'a>>(
        &self,
        Reading { runs, errors, notes }: Reading,
        renderer: &mut R,
        out: &mut dyn Write,
    ) -> Result<Summary<'a>, CheckError> {
        self.check.judge(runs, &[], &self.options, Remarks { errors, notes }, renderer, out)
    }
}
