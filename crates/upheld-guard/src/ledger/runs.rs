//! Receipts as runs, for all that reads a trace.

use foldhash::HashMap;
use upheld_model::{Payload, Run, Text};
use upheld_rules::cells::Memory;
use upheld_rules::{Builder, RuleSet, Session};

use super::catch_up::Releases;
use super::chain::{Chains, Fault};
use super::place::reading;
use crate::GuardError;
use crate::state::State;

#[derive(Debug)]
pub struct Runs {
    /// In the order that they began, less those with a fault.
    pub runs: Vec<Run>,
    pub faults: Vec<Fault>,
}

/// Reads one run or all, as a guard with `rules` would see them. A run that has no receipt is not there.
pub fn read_runs(location: &str, run: Option<&str>, rules: Option<&RuleSet>) -> Result<Runs, GuardError> {
    let no_rules = Builder::new().finish();
    let rules = rules.unwrap_or(&no_rules);
    reading(location, |sql| {
        sql.begin_snapshot()?;
        let (releases, mut chains, mut unused) = (Releases::read(sql, run)?, Chains::default(), Memory::default());
        let (mut states, mut positions) = (Vec::<(Text, State)>::new(), HashMap::default());
        chains.follow(sql, run, i64::MAX, &mut |_, receipt| {
            let Some(receipt) = receipt else { return };
            let position = *positions.entry(receipt.run.clone()).or_insert_with(|| {
                let mut state = State::default();
                state.session = Session::transcribing();
                states.push((receipt.run.clone(), state));
                states.len() - 1
            });
            if let Some((_, state)) = states.get_mut(position) {
                releases.replay(rules, &receipt, state, &mut unused);
            }
        })?;
        let whole = states.into_iter().filter(|(id, _)| chains.holds(id));
        let runs = whole.map(|(id, state)| state.used.charge(state.session.into_run(id), Payload::Unrecorded));
        Ok(Runs { runs: runs.collect(), faults: chains.faults })
    })
}
