//! What `check` and `show` share: how sources are read, and what is said about them.

use std::fmt::Write;

use upheld_model::text::{counted, escaped, safe};
use upheld_model::{NameSet, Needs, Payload, Run};
use upheld_read::{GroupBy, InputFormat, Options, ReadError, Recording, RunParts, Source};

use crate::{Contract, Palette, ledger};

/// How sources become runs.
#[derive(Clone, Copy, Default)]
pub struct Input<'a> {
    pub group_by: GroupBy,
    /// Read this format alone, in place of recognising each document.
    pub format: Option<&'static InputFormat>,
    /// Called from any thread. Nothing is written before [`Progress::Finished`].
    pub progress: Option<&'a (dyn Fn(Progress) + Sync)>,
}

/// How far reading has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The size of the input, unless it is a stream.
    Started {
        total_bytes: Option<u64>,
    },
    /// This many more bytes were read.
    Read {
        bytes: u64,
    },
    Finished,
}

/// What there is to say about the input, apart from its runs.
#[derive(Debug, Default)]
pub struct Remarks {
    /// Input that could not be read. With any of these, nothing counts as having passed.
    pub errors: Vec<ReadError>,
    pub notes: Vec<String>,
}

pub(crate) struct Loaded {
    pub(crate) runs: Vec<RunParts>,
    /// Runs that are not reported, but that rules which read across runs must see.
    pub(crate) background: Vec<Run>,
    pub(crate) options: Options,
    pub(crate) remarks: Remarks,
}

impl Input<'_> {
    pub(crate) fn read(&self, sources: &[Source], needs: Needs, contract: Option<&Contract>) -> Loaded {
        let spans = contract.map_or(&[][..], Contract::spans);
        let found: Vec<_> = sources.iter().map(ledger::input::recognised).collect();
        // The traces are copied only if a ledger lies among them.
        let traces =
            || sources.iter().zip(&found).filter(|(_, found)| found.is_none()).map(|(source, _)| source.clone());
        let sources: &[Source] =
            if found.iter().all(Option::is_none) { sources } else { &traces().collect::<Vec<_>>() };
        let options = Options { needs, group_by: self.group_by, format: self.format, spans: spans.to_vec() };
        let tell = self.progress.unwrap_or(&|_| {});
        if self.progress.is_some() {
            tell(Progress::Started { total_bytes: upheld_read::total_bytes(sources) });
        }
        let reading = upheld_read::read(sources, &options, &|bytes| tell(Progress::Read { bytes }));
        let remarks = Remarks { errors: reading.errors, notes: reading.notes };
        let mut loaded = Loaded { runs: reading.runs, background: Vec::new(), options, remarks };
        for (location, run) in found.iter().flatten() {
            ledger::input::add(&mut loaded, location, *run, contract.map(Contract::rule_set));
        }
        tell(Progress::Finished);
        loaded
    }
}

impl Remarks {
    /// The first notes and errors, a line each, for standard error.
    pub fn render(&self, palette: Palette) -> String {
        const LISTED: usize = 20;
        let mut text = String::new();
        let mut list = |label: &str, style, lines: Vec<String>, total: usize| {
            let rest = (total > LISTED).then(|| format!("and {}", counted(total - LISTED, &format!("more {label}"))));
            for line in lines.into_iter().chain(rest) {
                let _ = writeln!(text, "{style}{label}{style:#}: {}", escaped(&line));
            }
        };
        list("note", palette.strong, self.notes.iter().take(LISTED).cloned().collect(), self.notes.len());
        let errors = self.errors.iter().take(LISTED).map(ToString::to_string).collect();
        list("error", palette.bad, errors, self.errors.len());
        text
    }
}

/// An error for each call to one of `tools` whose arguments were recorded but cannot be trusted.
pub(crate) fn unreadable_arguments(recording: &Recording, tools: &NameSet) -> Vec<ReadError> {
    let calls = recording.run.calls().iter().enumerate();
    calls
        .filter_map(|(position, call)| {
            let Payload::Unreadable(unreadable) = &call.args else { return None };
            let place = unreadable.place.as_ref();
            tools.contains(&call.tool).then(|| ReadError {
                source: place.map_or(&recording.source, |(source, _)| source).clone(),
                line: place.map(|(_, line)| *line).filter(|line| *line > 0),
                column: None,
                message: format!(
                    "cannot read the arguments of call {position} (`{}`) in run {}: {}",
                    safe(&call.tool),
                    crate::render::run_name(recording),
                    unreadable.cause
                ),
            })
        })
        .collect()
}
