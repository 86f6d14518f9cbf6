//! Groups traces into runs.

use foldhash::HashMap;
use upheld_model::Text;
use upheld_model::text::counted;

use crate::gather::{Unit, gather};
use crate::harvest::Harvest;
use crate::source::File;
use crate::{GroupBy, Options, Parts, ReadError, Reading, RunParts};

/// What traces are joined by.
#[derive(PartialEq, Eq, Hash)]
enum Bond {
    Conversation(Text),
    /// The position of the first lone model call of a history.
    Thread(usize),
    File(usize),
}

pub(crate) fn into_runs(files: &[File<'_>], harvests: Vec<(usize, Harvest)>, options: &Options, reading: &mut Reading) {
    let mut bonded = HashMap::default();
    let mut runs_in = vec![0; files.len()];
    let mut idle_traces_in = vec![0; files.len()];
    let found = gather(files, harvests, &options.needs, &mut reading.errors);
    let traces = found.iter().enumerate().filter(|_| options.group_by == GroupBy::Conversation);
    let threads = crate::spans::threads(traces.filter_map(|(position, (_, unit))| match unit {
        Unit::Trace(trace) => Some((position, trace)),
        _ => None,
    }));
    for (position, (file, unit)) in found.into_iter().enumerate() {
        let parts = match unit {
            Unit::Run(recording) => Parts::Whole(recording),
            Unit::Trace(trace) if !trace.has_agent_step() && trace.damage.is_none() => {
                idle_traces_in.get_mut(file).into_iter().for_each(|count| *count += 1);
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
    report_idle(files.iter().zip(idle_traces_in).filter(|(_, count)| *count > 0), reading);
}

/// Traces with no agent step are dropped beside others, and an error alone.
fn report_idle<'f>(idle: impl Iterator<Item = (&'f File<'f>, usize)>, reading: &mut Reading) {
    if reading.runs.is_empty() {
        let message =
            "its spans hold no agent step: no tool call, model call or agent in a convention that upheld reads";
        reading.errors.extend(idle.map(|(file, _)| ReadError::new(&file.name, message)));
    } else if let count @ 1.. = idle.map(|(_, count)| count).sum() {
        reading.notes.push(format!("left out {} with no agent step", counted(count, "trace")));
    }
}
