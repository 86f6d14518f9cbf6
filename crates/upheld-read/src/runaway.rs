//! Stops reading a file once one run in it has passed the limit on calls, as an endless stream must be refused too.
//!
//! Only neighbouring blocks that hold nothing but one trace or one log are counted. That costs other input nothing,
//! and any other run past the limit is refused when it is assembled.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use upheld_model::limits::CALLS;
use upheld_model::{Gap, Run, Text};

use crate::ReadError;
use crate::harvest::{Find, Harvest};

pub(crate) fn too_many_calls() -> String {
    format!("the run has more than {CALLS} calls, the limit")
}

/// Stands for a run past the limit. No rule can pass on it.
pub(crate) fn refused(id: Text) -> Run {
    let mut run = Run::new(id);
    run.gaps.push(Gap { tool: None, reason: too_many_calls() });
    run
}

/// Watches the blocks of one file. It counts them in order, so where it stops does not depend on the threads.
#[derive(Default)]
pub(crate) struct Watch(Mutex<Streak>);

#[derive(Default)]
struct Streak {
    /// Blocks that were harvested before an earlier one.
    waiting: BTreeMap<usize, Option<Share>>,
    counted: usize,
    so_far: Share,
}

/// The calls of one run.
#[derive(Default)]
struct Share {
    /// A line of a log need not name its session.
    run: Option<Text>,
    calls: usize,
}

impl Watch {
    pub(crate) fn add(&self, block: usize, harvest: &Harvest) {
        let share = Share::of(harvest);
        self.streak().add(block, share);
    }

    pub(crate) fn has_seen_enough(&self) -> bool {
        self.streak().so_far.calls > CALLS
    }

    /// `None` for a block after the one in which the limit was passed.
    pub(crate) fn cut(&self, block: usize, mut harvest: Harvest, source: &str) -> Option<Harvest> {
        if !self.has_seen_enough() {
            return Some(harvest);
        }
        let order = (block + 1).cmp(&self.streak().counted);
        if order == Ordering::Equal {
            harvest.errors.push(ReadError::new(source, too_many_calls() + ", and nothing after it was read"));
        }
        order.is_le().then_some(harvest)
    }

    fn streak(&self) -> MutexGuard<'_, Streak> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Streak {
    fn add(&mut self, block: usize, share: Option<Share>) {
        self.waiting.insert(block, share);
        while self.so_far.calls <= CALLS
            && let Some(share) = self.waiting.remove(&self.counted)
        {
            self.counted += 1;
            match share {
                Some(share) if share.run.is_none() || share.run == self.so_far.run => self.so_far.calls += share.calls,
                // The block may start with the last lines of another session.
                other => self.so_far = Share { calls: 0, ..other.unwrap_or_default() },
            }
        }
    }
}

impl Share {
    /// `None` if the block holds more than one run.
    fn of(harvest: &Harvest) -> Option<Self> {
        let (mut run, mut calls) = (None, 0);
        for find in &harvest.finds {
            let (own, own_calls) = match find {
                Find::Spans { trace, .. } => (Some(trace), 0),
                Find::Entry(entry) => (entry.session(), entry.calls()),
                Find::Run(_) | Find::Damage { .. } => return None,
            };
            if own.is_some_and(|own| *run.get_or_insert(own) != own) {
                return None;
            }
            calls += own_calls;
        }
        Some(Self { run: run.cloned(), calls: calls + harvest.batch.tool_spans() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The blocks that are kept, with `!` for an error. A letter names a block's run, and `?` a block of several.
    fn kept(runs: &str, order: impl Iterator<Item = usize>) -> String {
        let watch = Watch::default();
        for block in order {
            let run = runs.chars().nth(block).unwrap();
            let share = Share { run: (run != '-').then(|| run.to_string().into()), calls: CALLS / 2 };
            watch.streak().add(block, (run != '?').then_some(share));
        }
        let shown = |(block, run)| {
            watch.cut(block, Harvest::default(), "t").map(|harvest| if harvest.errors.is_empty() { run } else { '!' })
        };
        runs.chars().enumerate().filter_map(shown).collect()
    }

    #[test]
    fn reading_stops_in_the_same_block_whichever_thread_is_first() {
        for (runs, expected) in [("aaaaab", "aaa!"), ("a-a-b", "a-a!"), ("aaabbb", "aaabbb"), ("--?--", "--?--")] {
            assert_eq!(kept(runs, 0..runs.len()), expected);
            assert_eq!(kept(runs, (0..runs.len()).rev()), expected);
        }
    }
}
