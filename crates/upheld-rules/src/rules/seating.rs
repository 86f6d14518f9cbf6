//! Matches calls to expected entries in any order.
//!
//! A call may fit several patterns, so taking the first that is free can strand a later call. This is a maximum
//! bipartite matching, grown one call at a time.

use serde::{Deserialize, Serialize};
use upheld_model::{NamePattern, Text};

/// Distinct patterns, each with the number of times that it is expected.
#[derive(Clone, Debug)]
pub(crate) struct Seats(Vec<(NamePattern, usize)>);

/// For each pattern, the tools that fill it and how often each does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Seating(Vec<Vec<(Text, usize)>>);

impl Seats {
    pub(crate) fn new(entries: &[NamePattern]) -> Self {
        let mut sorted: Vec<&NamePattern> = entries.iter().collect();
        sorted.sort_by_key(|entry| entry.as_str());
        let runs = sorted.chunk_by(|left, right| left == right);
        Self(runs.filter_map(|same| Some(((*same.first()?).clone(), same.len()))).collect())
    }

    /// Finds `tool` a seat, moving others if that helps.
    pub(crate) fn seat(&self, tool: &Text, seating: &mut Seating) -> bool {
        seating.0.resize_with(self.0.len(), Vec::new);
        self.seat_avoiding(tool, seating, &mut Vec::new())
    }

    pub(crate) fn has_any_for(&self, tool: &str) -> bool {
        self.0.iter().any(|(pattern, _)| pattern.matches(tool))
    }

    /// The patterns that are not filled, each with how often it was met and how often it is expected.
    pub(crate) fn unfilled<'a>(
        &'a self,
        seating: &'a Seating,
    ) -> impl Iterator<Item = (&'a NamePattern, usize, usize)> {
        let all = self.0.iter().enumerate().map(|(row, (pattern, expected))| (pattern, seating.filled(row), *expected));
        all.filter(|(_, filled, expected)| filled < expected)
    }

    fn seat_avoiding(&self, tool: &Text, seating: &mut Seating, tried: &mut Vec<usize>) -> bool {
        for (row, (pattern, expected)) in self.0.iter().enumerate() {
            if !pattern.matches(tool) || tried.contains(&row) {
                continue;
            }
            tried.push(row);
            if seating.filled(row) < *expected || self.vacate(row, seating, tried) {
                seating.change(row, tool, |count| count + 1);
                return true;
            }
        }
        false
    }

    fn vacate(&self, row: usize, seating: &mut Seating, tried: &mut Vec<usize>) -> bool {
        let seated = seating.0.get(row).cloned().unwrap_or_default();
        let moved = seated.iter().find(|(tool, count)| *count > 0 && self.seat_avoiding(tool, seating, tried));
        moved.map(|(tool, _)| seating.change(row, tool, |count| count - 1)).is_some()
    }
}

impl Seating {
    fn filled(&self, row: usize) -> usize {
        self.0.get(row).into_iter().flatten().map(|(_, count)| count).sum()
    }

    fn change(&mut self, row: usize, tool: &Text, changed: fn(usize) -> usize) {
        let Some(seated) = self.0.get_mut(row) else { return };
        match seated.iter_mut().find(|(name, _)| name == tool) {
            Some((_, count)) => *count = changed(*count),
            None => seated.push((tool.clone(), changed(0))),
        }
    }
}
