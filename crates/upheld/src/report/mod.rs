//! Reports of a check. A format is one file that implements [`Renderer`].

mod explained;
mod github;
mod html;
mod json;
mod jsonl;
mod junit;
mod sarif;
mod text;

use std::io::{self, Write};

pub(crate) use explained::Explained;
pub use github::Github;
pub(crate) use html::Html;
pub(crate) use json::Json;
pub(crate) use jsonl::JsonLines;
pub(crate) use junit::Junit;
pub(crate) use sarif::Sarif;
pub(crate) use text::Text;

use upheld_model::Needs;

use crate::{CheckedRun, Palette, Summary};

/// The ways that a report can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For people: one run in detail, or a table for many.
    Text(Palette),
    /// One offline page. If `full`, it holds whole arguments and results.
    Html {
        full: bool,
    },
    /// One document, with every run and the totals.
    Json,
    /// One run a line.
    JsonLines,
    /// JUnit XML, with a test case for each run.
    Junit,
    Sarif,
    /// One run a line, each with its failures as text for people, and then a line of totals.
    Explained,
}

/// Every run of a check, in input order, and its totals.
pub struct Report<'a> {
    pub runs: Vec<CheckedRun<'a>>,
    pub summary: Summary<'a>,
}

/// Turns checked runs into a report, without having to hold them all.
pub trait Renderer<'a>: Sync {
    /// What is left of a run once the costly part of rendering it is done.
    type Prepared: Send;

    /// Whether the report shows calls, and so is the better for arguments that no rule reads.
    const SHOWS_CALLS: bool = false;

    /// What the report shows of a run, whether or not a rule reads it.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// Called first, with the number of runs to come.
    fn begin(&mut self, _runs: usize, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }

    /// Called for each run, on any thread and in any order.
    fn prepare(&self, run: CheckedRun<'a>) -> Self::Prepared;

    /// Called for each run, in input order.
    fn add(&mut self, prepared: Self::Prepared, out: &mut dyn Write) -> io::Result<()>;

    fn finish(&mut self, _summary: &Summary<'a>, _out: &mut dyn Write) -> io::Result<()> {
        Ok(())
    }
}

/// Keeps the runs, and writes nothing.
#[derive(Default)]
pub(crate) struct Collect<'a> {
    pub(crate) runs: Vec<CheckedRun<'a>>,
}

impl<'a> Renderer<'a> for Collect<'a> {
    type Prepared = CheckedRun<'a>;

    fn prepare(&self, run: CheckedRun<'a>) -> Self::Prepared {
        run
    }

    fn add(&mut self, run: Self::Prepared, _: &mut dyn Write) -> io::Result<()> {
        self.runs.push(run);
        Ok(())
    }
}
