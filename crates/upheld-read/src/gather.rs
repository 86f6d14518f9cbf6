//! Gathers the harvests of all blocks into traces and whole runs.

use std::sync::Arc;

use foldhash::HashMap;
use upheld_model::text::safe;
use upheld_model::{Gap, Needs, Text};

use crate::harvest::{Find, Harvest};
use crate::source::File;
use crate::spans::{Shelf, Stretch, Trace};
use crate::transcripts::Logs;
use crate::{ReadError, Recording};

/// A trace or a whole run, with the position of the file that it starts in.
pub(crate) type Found = (usize, Unit);

pub(crate) enum Unit {
    Trace(Trace),
    Run(Box<Recording>),
}

pub(crate) fn gather(
    files: &[File<'_>],
    harvests: Vec<(usize, Harvest)>,
    needs: &Needs,
    errors: &mut Vec<ReadError>,
) -> Vec<Found> {
    let mut found = Vec::new();
    let mut positions: HashMap<Text, usize> = HashMap::default();
    let mut damaged = Vec::new();
    let mut logs = Logs::default();
    let mut harvests = harvests.into_iter().peekable();
    for (file, File { name, .. }) in files.iter().enumerate() {
        let (mut lines_before, mut is_empty, errors_before) = (0, true, errors.len());
        while let Some((_, harvest)) = harvests.next_if(|(own, _)| *own == file) {
            is_empty &= harvest.finds.iter().all(|find| matches!(find, Find::Entry(entry) if !entry.is_step()))
                && harvest.errors.is_empty();
            let placed = |error: ReadError| ReadError { line: error.line.map(|line| lines_before + line), ..error };
            errors.extend(harvest.errors.into_iter().map(placed));
            let shelf = Arc::new(Shelf { batch: harvest.batch, source: name.clone(), lines_before });
            let or_file = |trace| or_source(trace, name);
            for find in harvest.finds {
                match find {
                    Find::Run(mut recording) => {
                        recording.run.move_places_down(lines_before);
                        found.push((file, Unit::Run(recording)));
                    }
                    Find::Entry(entry) => {
                        if logs.add(*entry, name, lines_before, found.len()) {
                            found.push((file, Unit::Run(Box::default())));
                        }
                    }
                    Find::Damage { trace, line } => damaged.push((or_file(trace), name, lines_before + line)),
                    Find::Spans { trace, facts } => {
                        let position = *positions.entry(or_file(trace)).or_insert_with_key(|id| {
                            let stretches = Vec::with_capacity(1);
                            found.push((file, Unit::Trace(Trace { id: id.clone(), stretches, damage: None })));
                            found.len() - 1
                        });
                        if let Some((_, Unit::Trace(trace))) = found.get_mut(position) {
                            trace.stretches.push(Stretch { shelf: Arc::clone(&shelf), facts });
                        }
                    }
                }
            }
            lines_before += harvest.lines;
        }
        logs.end_file(errors.get(errors_before).map(|error| error.line));
        // An exporter may write a request with no span in it, which is harmless beside others.
        if is_empty {
            errors.push(ReadError::new(name, "it is empty: there is no span and no run in it"));
        }
    }
    for (id, source, line) in damaged {
        if let Some((_, Unit::Trace(trace))) = positions.get(&id).and_then(|position| found.get_mut(*position)) {
            trace.damage.get_or_insert_with(|| Box::new(Gap { tool: None, reason: damage_at(source, line) }));
        }
    }
    for (slot, recording) in logs.into_runs(needs) {
        if let Some(((_, unit), recording)) = found.get_mut(slot).zip(recording) {
            *unit = Unit::Run(Box::new(recording));
        }
    }
    // A place that was kept for a log with no run of its own.
    found.retain(|(_, unit)| !matches!(unit, Unit::Run(recording) if recording.format.is_empty()));
    found
}

/// Spans that name no trace make one for their source.
pub(crate) fn or_source(trace: Text, source: &Text) -> Text {
    if trace.bytes().all(|digit| digit == b'0') { source.clone() } else { trace }
}

pub(crate) fn damage_at(source: &str, line: usize) -> String {
    let line = if line > 0 { format!(":{line}") } else { String::new() };
    format!("part of the trace could not be read, at {}{line}", safe(source))
}
