//! Holds the runs of some sources to a contract.

mod run;
mod stream;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::Arc;

use upheld_model::text::counted;
use upheld_model::{NameSet, Needs, Run, World};
use upheld_read::{Options, Recording, RunParts, Source};
use upheld_rules::{Checker, Rule, RuleResult, Status};

pub use self::run::CheckedRun;
use self::stream::{Score, Stream};
use crate::baseline::Baseline;
use crate::batches::in_order;
use crate::input::Loaded;
use crate::report::{Collect, Explained, Html, Json, JsonLines, Junit, Sarif, Text};
use crate::{Contract, Format, Input, Remarks, Renderer, Report, Summary};

/// Up to this size, reading arguments that no rule needs takes no time that a person would notice.
const SMALL_INPUT_BYTES: u64 = 4 << 20;

/// A contract, ready to judge runs. It uses every core, and what it reports depends on the input alone.
#[derive(Clone, Copy)]
pub struct Check<'a> {
    contract: &'a Contract,
    world: Option<(&'a str, &'a World)>,
    input: Input<'a>,
    judges_every_rule: bool,
    baseline: Option<&'a Baseline>,
    redaction: Redaction,
}

/// What loses the values under the contract's `redact`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Redaction {
    ResultsAndRuns,
    Results,
}

/// Why a check gave no report. Input that cannot be read is no such reason: see [`Remarks::errors`].
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    /// The contract cannot be applied to this input.
    #[error("{0}")]
    Refused(String),
    #[error("cannot write the report: {0}")]
    Write(#[from] io::Error),
}

impl<'a> Check<'a> {
    pub fn new(contract: &'a Contract) -> Self {
        Self {
            contract,
            world: None,
            input: Input::default(),
            judges_every_rule: false,
            baseline: None,
            redaction: Redaction::ResultsAndRuns,
        }
    }

    /// Has the effect rules read `world`, which reports call `name`. With no source, they alone are judged.
    #[must_use]
    pub fn world(self, name: &'a str, world: &'a World) -> Self {
        Self { world: Some((name, world)), ..self }
    }

    #[must_use]
    pub fn input(self, input: Input<'a>) -> Self {
        Self { input, ..self }
    }

    /// Lets only results that `baseline` lacks decide the verdict.
    #[must_use]
    pub fn baseline(self, baseline: &'a Baseline) -> Self {
        Self { baseline: Some(baseline), ..self }
    }

    /// On a world with no source, reports the rules that read a run as `not_evaluated`, and does not leave them out.
    #[must_use]
    pub fn every_rule(self) -> Self {
        Self { judges_every_rule: true, ..self }
    }

    /// Keeps every run and result. [`Check::write`] and [`Check::render`] hold a batch at a time.
    pub fn collect(&self, sources: &[Source]) -> Result<Report<'a>, CheckError> {
        let mut collected = Collect::default();
        let summary = self.render(sources, &mut collected, &mut io::sink())?;
        Ok(Report { runs: collected.runs, summary })
    }

    /// Like [`Check::collect`], for a caller that goes on to judge the runs itself. So they are read in full and keep
    /// their secrets, and the contract may have no rule.
    pub(crate) fn collect_evidence(&self, sources: &[Source]) -> Result<Report<'a>, CheckError> {
        let Loaded { runs, background, options, remarks } =
            self.input.read(sources, Needs::everything(), Some(self.contract));
        let check = Self { redaction: Redaction::Results, ..*self };
        let mut collected = Collect::default();
        let summary = check.judge(runs, &background, &options, remarks, &mut collected, &mut io::sink())?;
        Ok(Report { runs: collected.runs, summary })
    }

    /// Writes the report. [`Summary::remarks`] is left for the caller to show.
    pub fn write(&self, sources: &[Source], format: Format, out: &mut dyn Write) -> Result<Summary<'a>, CheckError> {
        match format {
            Format::Text(palette) => self.render(sources, &mut Text::new(palette), out),
            Format::Html { full } => self.render(sources, &mut Html::new(self.contract, full), out),
            Format::Json => self.render(sources, &mut Json::default(), out),
            Format::Explained => self.render(sources, &mut Explained, out),
            Format::Junit => self.render(sources, &mut Junit::new(self.contract.name()), out),
            Format::Sarif => self.render(sources, &mut Sarif::default(), out),
            Format::JsonLines => self.render(sources, &mut JsonLines, out),
        }
    }

    /// Like [`Check::write`], in a format of the caller's own.
    pub fn render<R: Renderer<'a>>(
        &self,
        sources: &[Source],
        renderer: &mut R,
        out: &mut dyn Write,
    ) -> Result<Summary<'a>, CheckError> {
        self.has_rules()?;
        if let (Some((name, world)), []) = (self.world, sources) {
            let checker = Checker::new(self.contract.rule_set(), Some(world));
            return Ok(self.world_alone(name, &checker, &mut Stream { check: self, renderer, out })?);
        }
        let Loaded { runs, background, options, remarks } =
            self.input.read(sources, self.needs(sources, renderer), Some(self.contract));
        self.judge(runs, &background, &options, remarks, renderer, out)
    }

    pub(crate) fn has_rules(&self) -> Result<(), CheckError> {
        if self.contract.rules().is_empty() {
            let why = "the contract has no rule, so it would pass anything; its `done` section is for `upheld done`";
            return Err(CheckError::Refused(why.into()));
        }
        Ok(())
    }

    /// Reports runs that were read with `options`.
    pub(crate) fn judge<R: Renderer<'a>>(
        &self,
        runs: Vec<RunParts>,
        background: &[Run],
        options: &Options,
        mut remarks: Remarks,
        renderer: &mut R,
        out: &mut dyn Write,
    ) -> Result<Summary<'a>, CheckError> {
        let rule_set = self.contract.rule_set();
        let checker = Checker::new(rule_set, self.world.map(|(_, world)| world));
        let mut stream = Stream { check: self, renderer, out };
        if self.world.is_some() && checker.world_results().is_empty() {
            remarks.notes.push("no rule reads the world".to_owned());
        }
        let rules: Arc<[&Rule]> = rule_set.rules().iter().collect();
        let for_display = |(mut recording, results): (Recording, Vec<RuleResult>)| {
            if R::SHOWS_CALLS && results.iter().any(|result| result.status != Status::Pass) {
                rule_set.refine(&mut recording.run);
            }
            (recording, results)
        };
        if !rule_set.spans_runs() {
            return Ok(stream.all(&rules, remarks, runs, |parts| {
                let recording = parts.assemble(options);
                let results = checker.check(&recording.run);
                for_display((recording, results))
            })?);
        }

        let mut recordings = Vec::with_capacity(runs.len());
        let keep = |recordings: &mut Vec<Recording>, recording| {
            recordings.push(recording);
            Ok::<(), Infallible>(())
        };
        let Ok(()) = in_order(runs, &mut recordings, |_, parts| parts.assemble(options), keep);
        let runs: Vec<&Run> = recordings.iter().map(|recording| &recording.run).chain(background).collect();
        let results = checker.check_together(&runs).map_err(CheckError::Refused)?;
        Ok(stream.all(&rules, remarks, recordings.into_iter().zip(results).collect(), for_display)?)
    }

    /// Writes the results that a guard gave for `run` as [`Format::Explained`], on this thread.
    pub fn explain_guarded(&self, run: &str, results: Vec<RuleResult>, out: &mut dyn Write) -> io::Result<()> {
        let rules: Arc<[&Rule]> = self.contract.rules().iter().collect();
        let mut summary = Summary::new(&rules, Remarks::default());
        let run = CheckedRun { recording: without_calls(run, "<guard>", "guard"), rules, results };
        Score::of(&run, self.contract.rule_set().needs()).add_to(&mut summary);
        Explained.add(Explained.prepare(run), out)?;
        Explained.finish(&summary, out)
    }

    /// What is read of a run, whatever the report.
    pub(crate) fn least_needs(&self) -> Needs {
        let mut needs = self.contract.rule_set().needs().clone();
        // One tool's secret may be repeated by another.
        if !self.contract.redacted().is_empty() {
            needs.args = NameSet::everything();
        }
        needs
    }

    fn needs<R: Renderer<'a>>(&self, sources: &[Source], renderer: &R) -> Needs {
        let mut needs = self.least_needs();
        needs.absorb(renderer.needs());
        // A stream's size is unknown, and it cannot be read again.
        if R::SHOWS_CALLS && upheld_read::total_bytes(sources).is_none_or(|bytes| bytes <= SMALL_INPUT_BYTES) {
            needs.args = NameSet::everything();
        }
        needs
    }

    /// Reports the world as if it were one run, with no calls.
    fn world_alone<R: Renderer<'a>>(
        &self,
        name: &str,
        checker: &Checker,
        stream: &mut Stream<'_, R>,
    ) -> io::Result<Summary<'a>> {
        let all = self.contract.rules();
        let mut judged: BTreeMap<_, _> = checker.world_results().into_iter().collect();
        let unjudged =
            || self.judges_every_rule.then(|| RuleResult::not_evaluated("it reads a run, and only a world was given"));
        let with_result = |(index, rule)| Some((rule, judged.remove(&index).or_else(unjudged)?));
        let (rules, results): (Vec<&Rule>, Vec<RuleResult>) = all.iter().enumerate().filter_map(with_result).unzip();
        let mut remarks = Remarks::default();
        if let left_out @ 1.. = all.len() - rules.len() {
            remarks.notes.push(format!("no trace was given, so {} went unjudged", counted(left_out, "rule")));
        }
        let recording = without_calls("world", name, "world");
        let runs = if rules.is_empty() { Vec::new() } else { vec![(recording, results)] };
        stream.all(&rules.into(), remarks, runs, |judged| judged)
    }
}

fn without_calls(run: &str, source: &str, format: &'static str) -> Recording {
    Recording {
        run: Run::new(run),
        source: source.into(),
        index: 0,
        format: format.into(),
        traces: 0,
        missing: Vec::new(),
    }
}
