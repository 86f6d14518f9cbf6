//! What was read from some sources, with no contract: the calls of each run.

mod json;
mod text;

use std::io::{self, Write};

use upheld_model::{NameSet, Needs};
use upheld_read::{Recording, Source, SpanMapping};

use crate::batches::in_order;
use crate::input::{Loaded, unreadable_arguments};
use crate::render::json::RunsDocument;
use crate::{Input, Palette, Remarks, Verdict};

/// Writes out runs as the rules would see them.
#[derive(Clone, Copy, Default)]
pub struct Show<'a> {
    pub input: Input<'a>,
    /// See [`crate::Contract::spans`].
    pub spans: &'a [SpanMapping],
}

/// What [`Show`] found.
#[derive(Debug)]
pub struct Shown {
    pub runs: usize,
    pub remarks: Remarks,
}

impl Show<'_> {
    pub fn write_text(&self, sources: &[Source], palette: Palette, out: &mut dyn Write) -> io::Result<Shown> {
        let mut separator: &[u8] = b"";
        let render = |recording: &Recording| {
            let mut bytes = Vec::new();
            text::write(recording, palette, &mut bytes).map(|()| bytes)
        };
        each(self.input.read(sources, Needs::everything(), self.spans), render, |run| {
            out.write_all(std::mem::replace(&mut separator, b"\n"))?;
            out.write_all(run)
        })
    }

    pub fn write_json(&self, sources: &[Source], out: &mut dyn Write) -> io::Result<Shown> {
        let loaded = self.input.read(sources, Needs::everything(), self.spans);
        let mut document = RunsDocument::default();
        RunsDocument::begin(out)?;
        let shown = each(loaded, json::to_bytes, |run| document.add(run, out))?;
        RunsDocument::finish(&[], &shown.remarks, out).map(|()| shown)
    }
}

impl Shown {
    pub fn verdict(&self) -> Verdict {
        match (self.remarks.errors.len(), self.runs) {
            (1.., _) => Verdict::Error,
            (0, 0) => Verdict::NotEvaluated,
            (0, 1..) => Verdict::Passed,
        }
    }
}

fn each(
    Loaded { runs, options, mut remarks }: Loaded,
    render: impl Fn(&Recording) -> io::Result<Vec<u8>> + Sync,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<Shown> {
    let (count, every_tool) = (runs.len(), NameSet::everything());
    in_order(
        runs,
        &mut remarks.errors,
        |_, parts| {
            let recording = parts.assemble(&options);
            (render(&recording), unreadable_arguments(&recording, &every_tool))
        },
        |errors, (rendered, unreadable)| {
            errors.extend(unreadable);
            write(&rendered?)
        },
    )?;
    Ok(Shown { runs: count, remarks })
}
