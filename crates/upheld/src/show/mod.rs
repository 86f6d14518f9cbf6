//! What was read from some sources, with no contract: the calls of each run.

mod json;
mod text;

use std::io::{self, Write};

use upheld_model::{NameSet, Needs, Outcome};
use upheld_read::{Recording, Source};

use crate::batches::in_order;
use crate::input::{Loaded, unreadable_arguments};
use crate::render::json::RunsDocument;
use crate::{Contract, Input, Palette, Remarks, Verdict, secrets};

/// Writes out runs as the rules would see them.
#[derive(Clone, Copy, Default)]
pub struct Show<'a> {
    pub input: Input<'a>,
    /// Its `spans`, `failed_when`, `refused_when` and `redact` apply.
    pub contract: Option<&'a Contract>,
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
        each(self.read(sources), self.contract, render, |run| {
            out.write_all(std::mem::replace(&mut separator, b"\n"))?;
            out.write_all(run)
        })
    }

    pub fn write_json(&self, sources: &[Source], out: &mut dyn Write) -> io::Result<Shown> {
        let loaded = self.read(sources);
        let mut document = RunsDocument::default();
        RunsDocument::begin(out)?;
        let shown = each(loaded, self.contract, json::to_bytes, |run| document.add(run, out))?;
        RunsDocument::finish(&[], &shown.remarks, out).map(|()| shown)
    }

    /// The run at `position` alone, as [`Show::write_json`] writes it.
    pub fn json_of_run(&self, sources: &[Source], position: usize) -> io::Result<(Option<Vec<u8>>, Shown)> {
        let mut loaded = self.read(sources);
        let (runs, mut found) = (loaded.runs.len(), None);
        loaded.runs = loaded.runs.into_iter().nth(position).into_iter().collect();
        let shown = each(loaded, self.contract, json::to_bytes, |run| {
            found = Some(run.to_vec());
            Ok(())
        })?;
        Ok((found, Shown { runs, ..shown }))
    }

    fn read(&self, sources: &[Source]) -> Loaded {
        self.input.read(sources, Needs::everything(), self.contract)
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
    Loaded { runs, options, mut remarks, .. }: Loaded,
    contract: Option<&Contract>,
    render: impl Fn(&Recording) -> io::Result<Vec<u8>> + Sync,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<Shown> {
    let (count, every_tool) = (runs.len(), NameSet::everything());
    in_order(
        runs,
        &mut remarks.errors,
        |_, parts| {
            let mut recording = parts.assemble(&options);
            if let Some(contract) = contract {
                contract.rule_set().refine(&mut recording.run);
                secrets::hide(contract.redacted(), &mut recording.run, &mut []);
            }
            if recording.run.calls().iter().any(|call| call.outcome == Outcome::Returned) {
                let cure = "some results cannot say that a call failed: give the contract `failed_when`";
                recording.missing.insert(0, cure.to_owned());
            }
            (render(&recording), unreadable_arguments(&recording, &every_tool))
        },
        |errors, (rendered, unreadable)| {
            errors.extend(unreadable);
            write(&rendered?)
        },
    )?;
    Ok(Shown { runs: count, remarks })
}
