//! Which runs a page holds. Each status has its own room, so no number of passes can crowd out a failure.

use std::collections::BTreeMap;

use upheld_rules::Status;

use crate::CheckedRun;

/// The runs that are kept for each way that a rule did not pass, even where their status has no room left.
const EXAMPLES: usize = 10;
const BYTES_PER_STATUS: usize = 2 << 20;
const FULL_BYTES_PER_STATUS: usize = 16 << 20;

pub(super) struct Quota {
    bytes_per_status: usize,
    taken: BTreeMap<Status, Taken>,
    /// By the position of a rule and the status that it gave.
    examples: BTreeMap<(usize, Status), usize>,
}

#[derive(Clone, Copy, Default)]
struct Taken {
    runs: usize,
    bytes: usize,
}

impl Quota {
    pub(super) fn new(is_full: bool) -> Self {
        let bytes_per_status = if is_full { FULL_BYTES_PER_STATUS } else { BYTES_PER_STATUS };
        Self { bytes_per_status, taken: BTreeMap::new(), examples: BTreeMap::new() }
    }

    /// Once false for a run, it stays false, so asking early changes nothing.
    pub(super) fn has_room_for(&self, run: &CheckedRun<'_>) -> bool {
        let status = run.status();
        let Taken { runs, bytes } = self.taken.get(&status).copied().unwrap_or_default();
        let most_runs = if status == Status::HardFail { 1000 } else { 250 };
        let examples = if bytes < 2 * self.bytes_per_status { EXAMPLES } else { 1 };
        (runs < most_runs && bytes < self.bytes_per_status)
            || troubles(run).any(|trouble| self.examples.get(&trouble).is_none_or(|kept| *kept < examples))
    }

    pub(super) fn take(&mut self, run: &CheckedRun<'_>, bytes: usize) {
        let taken = self.taken.entry(run.status()).or_default();
        *taken = Taken { runs: taken.runs + 1, bytes: taken.bytes + bytes };
        troubles(run).for_each(|trouble| *self.examples.entry(trouble).or_default() += 1);
    }
}

fn troubles(run: &CheckedRun<'_>) -> impl Iterator<Item = (usize, Status)> {
    run.results().map(|(_, result)| result.status).enumerate().filter(|(_, status)| *status != Status::Pass)
}
