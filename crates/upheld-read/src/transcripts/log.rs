//! Joins the lines of logs, which are parsed in different blocks, into runs.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use upheld_model::text::safe;
use upheld_model::{Gap, Nanos, Needs, Text, limits};

use super::builder::{self, Title};
use super::codex;
use super::script::{Event, Script, calls_in};
use crate::{InputFormat, Recording, runaway};

/// What places a line in a run.
#[derive(Default)]
pub(crate) struct Label {
    /// A line that names none belongs to the session before it.
    pub(super) session: Option<Text>,
    /// A line with the id of an earlier one repeats it.
    pub(super) id: Option<Text>,
    pub(super) is_sidechain: bool,
}

pub(crate) struct Entry {
    label: Label,
    format: Option<&'static InputFormat>,
    line: usize,
    events: Vec<Event<'static>>,
}

/// Up to this many are not worth starting threads for.
const FEW_LOGS: usize = 16;

struct Log {
    /// The place that is kept for its run.
    slot: usize,
    source: Text,
    session: Option<Text>,
    entries: Vec<Entry>,
}

#[derive(Default)]
pub(crate) struct Logs {
    logs: Vec<Log>,
    /// The logs of the file being read.
    sessions: HashMap<Text, usize>,
    latest: Option<usize>,
    first_of_file: usize,
}

impl Entry {
    pub(super) fn new(label: Label, script: Script<'_, '_>, line: usize) -> Self {
        let mut events: Vec<_> = script.events.into_iter().map(Event::into_owned).collect();
        events.shrink_to_fit();
        Self { label, format: script.format, line, events }
    }

    /// Whether it tells of anything that an agent or a user did.
    pub(crate) fn is_step(&self) -> bool {
        self.events.iter().any(|event| match event {
            Event::Gap(gap) => gap.tool.as_deref() != Some(Gap::USER),
            other => !matches!(other, Event::Scene { .. } | Event::Folder(_) | Event::Totals(_)),
        })
    }

    pub(crate) fn session(&self) -> Option<&Text> {
        self.label.session.as_ref()
    }

    pub(crate) fn calls(&self) -> usize {
        calls_in(&self.events)
    }

    fn time(&self) -> Option<Nanos> {
        if let Some(Event::Scene { time, .. }) = self.events.first() { *time } else { None }
    }
}

impl Logs {
    /// Says whether the entry starts a run, for which `slot` must then be kept.
    pub(crate) fn add(&mut self, mut entry: Entry, source: &Text, lines_before: usize, slot: usize) -> bool {
        entry.line += lines_before;
        let unnamed = self.latest.filter(|at| self.logs.get(*at).is_some_and(|log| log.session.is_none()));
        let session = entry.label.session.take();
        let known = session.as_ref().map_or(self.latest, |session| self.sessions.get(session).copied().or(unnamed));
        let position = known.unwrap_or(self.logs.len());
        if known.is_none() {
            self.logs.push(Log { slot, source: source.clone(), session: None, entries: Vec::new() });
        }
        if let Some(log) = self.logs.get_mut(position) {
            if log.session.is_none() {
                self.sessions.extend(session.clone().map(|session| (session, position)));
                log.session = session;
            }
            log.entries.push(entry);
        }
        self.latest = Some(position);
        known.is_none()
    }

    /// `damage` is the place of a line that could not be read. It could have been any session's.
    pub(crate) fn end_file(&mut self, damage: Option<Option<usize>>) {
        for log in self.logs.iter_mut().skip(self.first_of_file) {
            if let Some(line) = damage {
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                let reason = format!("part of the log could not be read, at {}{line}", safe(&log.source));
                let is_sidechain = log.is_sub_agent();
                let (label, events) =
                    (Label { is_sidechain, ..Label::default() }, vec![Event::Gap(Gap { tool: None, reason })]);
                log.entries.push(Entry { label, format: None, line: 0, events });
            }
        }
        self.sessions.clear();
        (self.latest, self.first_of_file) = (None, self.logs.len());
    }

    /// Each log's slot, and its run unless it holds no step of its own.
    pub(crate) fn into_runs(mut self, needs: &Needs) -> Vec<(usize, Option<Recording>)> {
        self.adopt_sub_agents();
        let build = |log: Log| (log.slot, log.into_run(needs));
        if self.logs.len() > FEW_LOGS {
            self.logs.into_par_iter().map(build).collect()
        } else {
            self.logs.into_iter().map(build).collect()
        }
    }

    /// Claude Code keeps each sub-agent in a file of its own, under its parent's session.
    fn adopt_sub_agents(&mut self) {
        let (children, parents): (Vec<_>, Vec<_>) = self.logs.iter_mut().partition(|log| log.is_sub_agent());
        let mut parents: indexmap::IndexMap<_, _> =
            parents.into_iter().filter_map(|log| Some((log.session.clone()?, (log, false)))).collect();
        for child in children {
            if let Some((parent, has_grown)) = child.session.as_ref().and_then(|session| parents.get_mut(session)) {
                parent.entries.append(&mut child.entries);
                *has_grown = true;
            }
        }
        for (parent, _) in parents.into_values().filter(|(_, has_grown)| *has_grown) {
            // Each agent's own lines keep their order, whatever its clock did.
            let mut clocks: HashMap<Option<Text>, Option<Nanos>> = HashMap::default();
            let place = |entry: Entry| {
                let agent = if let Some(Event::Scene { sub_agent, .. }) = entry.events.first() {
                    sub_agent.clone()
                } else {
                    None
                };
                let clock = clocks.entry(agent).or_default();
                *clock = entry.time().max(*clock);
                (*clock, entry)
            };
            let mut timed: Vec<_> = parent.entries.drain(..).map(place).collect();
            timed.sort_by_key(|(time, _)| *time);
            parent.entries.extend(timed.into_iter().map(|(_, entry)| entry));
        }
    }
}

impl Log {
    fn is_sub_agent(&self) -> bool {
        self.entries.iter().all(|entry| entry.label.is_sidechain || !entry.is_step())
    }

    fn into_run(self, needs: &Needs) -> Option<Recording> {
        self.entries.iter().any(Entry::is_step).then_some(())?;
        let format = self.entries.iter().find_map(|entry| entry.format);
        let title = Title { id: self.session.unwrap_or_default(), format, agent: None };
        if self.entries.iter().map(Entry::calls).sum::<usize>() > limits::CALLS {
            let (run, format) = (runaway::refused(title.id), format.unwrap_or(&super::chat::FORMAT).title.into());
            return Some(Recording { run, format, traces: 1, ..Recording::default() });
        }
        let mut seen = HashSet::default();
        let is_new = |entry: &Entry| entry.label.id.clone().is_none_or(|id| seen.insert(id));
        let entries = self.entries.into_iter().filter(is_new);
        let events = entries.flat_map(|entry| [Event::Line(entry.line)].into_iter().chain(entry.events));
        if format != Some(&codex::FORMAT) {
            return Some(builder::build(title, events, needs, (&self.source, 1)));
        }
        let mut events = events.collect();
        codex::drop_repeats(&mut events);
        Some(builder::build(title, events, needs, (&self.source, 1)))
    }
}
