//! Groups traces into runs.

use foldhash::{HashMap, HashSet};
use upheld_model::Text;
use upheld_model::text::{counted, safe};

use crate::gather::{Found, Unit, gather};
use crate::harvest::Harvest;
use crate::source::File;
use crate::spans::Trace;
use crate::{GroupBy, Options, Parts, ReadError, Reading, RunParts};

/// What traces are joined by.
#[derive(PartialEq, Eq, Hash)]
enum Bond {
    Conversation(Text),
    /// The position of the first lone model call of a history.
    Thread(usize),
    File(usize),
}

/// How much of its sources is being grouped. The runs may all lie in another part.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    Whole,
    Part,
}

pub(crate) fn into_runs(files: &[File<'_>], harvests: Vec<(usize, Harvest)>, options: &Options, reading: &mut Reading) {
    let found = gather(files, harvests, &options.needs, &mut reading.errors);
    group(files, found, Extent::Whole, options, reading);
}

pub(crate) fn group(files: &[File<'_>], found: Vec<Found>, extent: Extent, options: &Options, reading: &mut Reading) {
    let mut bonded = HashMap::default();
    let mut runs_in = vec![0; files.len()];
    let mut idle = Vec::new();
    let traces = found.iter().enumerate().filter(|_| options.group_by == GroupBy::Conversation);
    let threads = crate::spans::threads(traces.filter_map(|(position, (_, unit))| match unit {
        Unit::Trace(trace) => Some((position, trace)),
        _ => None,
    }));
    for (position, (file, unit)) in found.into_iter().enumerate() {
        let parts = match unit {
            Unit::Run(recording) => Parts::Whole(recording),
            Unit::Trace(trace) if trace.is_idle() => {
                idle.push((file, trace));
                continue;
            }
            Unit::Trace(trace) => {
                let bond = match options.group_by {
                    GroupBy::Conversation => trace
                        .conversation()
                        .map(|id| Bond::Conversation(id.into()))
                        .or_else(|| threads.get(&position).copied().map(Bond::Thread)),
                    GroupBy::File => Some(Bond::File(file)),
                    GroupBy::Trace => None,
                };
                let position = bond.map(|bond| *bonded.entry(bond).or_insert(reading.runs.len()));
                if let Some(RunParts { parts: Parts::Traces(joined), .. }) =
                    position.and_then(|at| reading.runs.get_mut(at))
                {
                    joined.push(trace);
                    continue;
                }
                Parts::Traces(vec![trace])
            }
        };
        if let Some((File { name, .. }, count)) = files.get(file).zip(runs_in.get_mut(file)) {
            reading.runs.push(RunParts { source: name.clone(), index: *count, parts });
            *count += 1;
        }
    }
    report_idle(files, &idle, extent, reading);
}

/// Traces with no agent step are dropped beside others. Where they may be an agent's in a convention that is not
/// read, that would let a run go unchecked, so they are an error.
fn report_idle(files: &[File<'_>], idle: &[(usize, Trace)], extent: Extent, reading: &mut Reading) {
    if idle.is_empty() {
        return;
    }
    let mut with_runs = HashSet::default();
    for run in &reading.runs {
        with_runs.insert(&run.source);
        if let Parts::Traces(traces) = &run.parts {
            with_runs.extend(traces.iter().flat_map(|trace| &trace.stretches).map(|stretch| &stretch.shelf.source));
        }
    }
    let mut left_out = 0;
    for traces in idle.chunk_by(|one, other| one.0 == other.0) {
        let Some(File { name, .. }) = traces.first().and_then(|(file, _)| files.get(*file)) else { continue };
        let is_harmless = extent == Extent::Part
            || with_runs.contains(name)
            || (!with_runs.is_empty() && traces.iter().any(|(_, trace)| trace.is_understood()));
        let message = match traces.iter().find_map(|(_, trace)| trace.stranger()) {
            Some(key) => format!(
                "a trace holds no agent step in a convention that upheld reads, but a span with `{}` looks like a \
                 tool call: name its attributes under `spans:` in the contract",
                safe(key)
            ),
            None if is_harmless => {
                left_out += traces.len();
                continue;
            }
            None => "its spans hold no agent step: no tool call, model call or agent in a convention that upheld reads"
                .to_owned(),
        };
        // A source that was read is no stray connection string, so a URL in its name stays whole.
        reading.errors.push(ReadError { source: name.clone(), line: None, column: None, message });
    }
    if left_out > 0 {
        reading.notes.push(format!("left out {} with no agent step", counted(left_out, "trace")));
    }
}
