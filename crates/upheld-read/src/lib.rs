//! Turns recorded bytes into runs, keeping only what [`Needs`] asks for.
//!
//! ```text
//! source ─► blocks ─► documents ─┬► containers ─► spans ─► dialects ─► facts ─► group ─► assemble ─► Run
//!                                └► transcripts ───────────────────────────────────────────────────► Run
//! ```
//!
//! A run's spans may lie anywhere in the input, so [`read`] first reduces every span to a small fact, on every core.
//! [`RunParts::assemble`] then builds one run at a time, so that few whole runs are in memory at once.

mod blocks;
mod containers;
mod documents;
mod error;
mod field;
mod formats;
mod gather;
mod group;
mod harvest;
mod members;
pub mod pieces;
mod runaway;
mod source;
mod spans;
mod threads;
mod transcripts;
mod workers;
mod world;

use upheld_model::{Needs, Run, Text};

pub use error::ReadError;
pub use formats::InputFormat;
pub use source::{Source, files_below, has_extension, total_bytes, utf8};
pub use spans::SpanMapping;
pub use world::read_world;

/// What makes one run of spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GroupBy {
    /// The traces that share a conversation id, or are lone model calls that continue one history. Any other trace is a run of its own.
    #[default]
    Conversation,
    Trace,
    /// The traces that start in one source.
    File,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub needs: Needs,
    pub group_by: GroupBy,
    /// Read this format alone, in place of recognising each document.
    pub format: Option<&'static InputFormat>,
    /// Tried in order, before any convention.
    pub spans: Vec<SpanMapping>,
}

impl Options {
    fn allows(&self, format: &InputFormat) -> bool {
        self.format.is_none_or(|asked_for| asked_for == format)
    }
}

/// All that some sources hold. It depends on their content alone, never on which thread read what.
#[derive(Default)]
pub struct Reading {
    /// In the order that they first appear.
    pub runs: Vec<RunParts>,
    pub errors: Vec<ReadError>,
    /// What was left out on purpose.
    pub notes: Vec<String>,
}

/// A run that has been found, but not yet put together.
pub struct RunParts {
    source: Text,
    index: usize,
    parts: Parts,
}

enum Parts {
    Traces(Vec<spans::Trace>),
    Whole(Box<Recording>),
}

/// A run, and where it came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recording {
    pub run: Run,
    /// The source that it starts in.
    pub source: Text,
    /// Its position among the runs that start there.
    pub index: usize,
    pub format: Text,
    /// How many traces were joined to make it.
    pub traces: usize,
    /// What was not recorded, each with its cure.
    pub missing: Vec<String>,
}

/// Reads files, folders and streams. `progress` is told of each stretch of bytes, from any thread.
pub fn read(sources: &[Source], options: &Options, progress: &(dyn Fn(u64) + Sync)) -> Reading {
    let mut reading = Reading::default();
    threads::fit_to_memory_cap();
    let files = source::expand(sources, &mut reading);
    let harvests = workers::harvest(&files, options, progress);
    group::into_runs(&files, harvests, options, &mut reading);
    reading
}

/// Reads text that is in memory, in any JSON format, on the calling thread. `name` stands for it in reports.
pub fn read_text(name: &str, text: &str, options: &Options) -> Reading {
    let mut reading = Reading::default();
    let mut harvester = harvest::Harvester::new(options);
    harvester.source = name.into();
    let harvests = vec![(0, documents::harvest_text(text, &mut harvester))];
    group::into_runs(&[source::File::at(name.into())], harvests, options, &mut reading);
    reading
}

impl From<Recording> for RunParts {
    fn from(recording: Recording) -> Self {
        Self { source: recording.source.clone(), index: recording.index, parts: Parts::Whole(Box::new(recording)) }
    }
}

impl RunParts {
    /// `options` must be those that it was read with.
    pub fn assemble(self, options: &Options) -> Recording {
        let recording = match self.parts {
            Parts::Traces(traces) => spans::assemble(&traces, options),
            Parts::Whole(recording) => *recording,
        };
        Recording { source: self.source, index: self.index, ..recording }
    }
}
