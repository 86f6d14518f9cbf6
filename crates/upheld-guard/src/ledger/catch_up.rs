//! Brings a cache level with the receipts, after an operator or another contract has added some.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use upheld_model::Text;
use upheld_rules::cells::{Cells, Split};
use upheld_rules::{RuleSet, Ticket};

use super::cache::{Cache, EVERY_RUN, Saved, Table};
use super::receipt::{self, Receipt};
use super::sql::{Columns, Sql};
use crate::state::State;
use crate::{GuardError, Policy};

/// Receipts that are replayed between two saves.
const BATCH: usize = 4096;
/// Shared cells that are held in memory while many runs are replayed.
const MOST_UNSAVED: usize = 100_000;
/// Contracts that read across runs and keep their cache, as an old and a new one must while a fleet changes over.
const SHARED_CACHES: usize = 3;

/// The calls that were released, which a replay from the start leaves out.
#[derive(Default)]
pub(super) struct Releases(BTreeSet<(Text, Ticket)>);

/// Applies the receipts of `run` that `state` lacks.
pub(super) fn one_run(
    cache: &Cache<'_>,
    policy: &Policy,
    run: &str,
    state: &mut State,
    cells: &mut dyn Cells,
) -> Result<(), GuardError> {
    let releases =
        if state.entries == 0 { cache.sql(|sql| Releases::read(sql, Some(run)))? } else { Releases::default() };
    let chosen = format!("run = $1 AND number > $2 ORDER BY number LIMIT {BATCH}");
    loop {
        let batch = cache.sql(|sql| receipt::select(sql, &chosen, &[run.into(), state.entries.into()]))?;
        batch.iter().try_for_each(|(_, receipt)| releases.replay_next(policy, receipt, state, cells))?;
        if batch.len() < BATCH {
            return Ok(());
        }
    }
}

/// Whether the shared cells hold every receipt, and no other contract's were levelled since.
///
/// Two contracts may lock different cells for one call, and so miss each other's. Only the one that was levelled last
/// decides beside others of its kind; any other must first have the ledger to itself.
pub(super) fn is_level(cache: &Cache<'_>) -> Result<bool, GuardError> {
    const LEVEL: &str = "SELECT used FROM upheld_shared_caches WHERE cache = $1
        AND used = (SELECT max(used) FROM upheld_shared_caches) AND NOT EXISTS (SELECT 1 FROM upheld_behind WHERE cache = $1)";
    Ok(!cache.query(LEVEL, [])?.is_empty())
}

/// Levels the shared cells, in a transaction that keeps all others out. Says whether they were made anew.
pub(super) fn every_run(cache: &Cache<'_>, policy: &Policy) -> Result<bool, GuardError> {
    const USE: &str = "INSERT INTO upheld_shared_caches SELECT $1, coalesce(max(used), 0) + 1 FROM upheld_shared_caches
        WHERE true ON CONFLICT (cache) DO UPDATE SET used = excluded.used";
    let is_built = !cache.query("SELECT used FROM upheld_shared_caches WHERE cache = $1", [])?.is_empty();
    let is_rebuilt = !is_built || !those_behind(cache, policy)?;
    if is_rebuilt {
        rebuild(cache, policy)?;
    }
    cache.query("DELETE FROM upheld_behind WHERE cache = $1", [])?;
    cache.query(USE, [])?;
    cache.forget();
    cache.check().map(|()| is_rebuilt)
}

pub(super) fn load<'c, 's>(cache: &'c Cache<'s>, run: &str) -> Result<(State, Table<'c, 's>), GuardError> {
    let state = cache.state(run)?;
    let cells = cache.table(run, state.is_none());
    Ok((state.unwrap_or_default(), cells))
}

/// Drops the state and the cells of one run.
pub(super) fn drop_run(cache: &Cache<'_>, run: &str) -> Result<(), GuardError> {
    for table in ["upheld_states", "upheld_cells"] {
        cache.query(&format!("DELETE FROM {table} WHERE cache = $1 AND run = $2"), [run.into()])?;
    }
    Ok(())
}

/// False if the cells count a call that has been released, which only a rebuild takes out.
fn those_behind(cache: &Cache<'_>, policy: &Policy) -> Result<bool, GuardError> {
    let mut shared = cache.table(EVERY_RUN, false);
    for row in cache.query("SELECT run FROM upheld_behind WHERE cache = $1 ORDER BY run", [])? {
        let (mut state, mut own) = load(cache, row.text(0))?;
        one_run(cache, policy, row.text(0), &mut state, &mut Split { own: &mut own, shared: &mut shared })?;
        if state.is_spoilt {
            return Ok(false);
        }
        save(cache, policy, [(row.text(0), (state, own))], &mut shared)?;
    }
    shared.save().map(|()| true)
}

fn rebuild(cache: &Cache<'_>, policy: &Policy) -> Result<(), GuardError> {
    let others = cache.query("SELECT cache FROM upheld_shared_caches WHERE cache <> $1 ORDER BY used DESC", [])?;
    for name in others.iter().skip(SHARED_CACHES - 1).map(|row| row.text(0)).chain([cache.name.as_str()]) {
        for table in ["states", "cells", "claims", "behind", "shared_caches"] {
            cache.sql(|sql| sql.query(&format!("DELETE FROM upheld_{table} WHERE cache = $1"), &[name.into()]))?;
        }
    }
    cache.forget();
    let (releases, mut last) = (cache.sql(|sql| Releases::read(sql, None))?, 0_i64);
    let (mut shared, chosen) = (cache.table(EVERY_RUN, true), format!("id > $1 ORDER BY id LIMIT {BATCH}"));
    loop {
        let batch = cache.sql(|sql| receipt::select(sql, &chosen, &[last.into()]))?;
        let Some((newest, _)) = batch.last() else { return shared.save() };
        last = *newest;
        let mut runs = BTreeMap::new();
        for (_, receipt) in &batch {
            let (state, own) = match runs.entry(receipt.run.as_str()) {
                Entry::Occupied(loaded) => loaded.into_mut(),
                Entry::Vacant(place) if receipt.number == 1 => {
                    place.insert((State::default(), cache.table(&receipt.run, true)))
                }
                Entry::Vacant(place) => place.insert(load(cache, &receipt.run)?),
            };
            releases.replay_next(policy, receipt, state, &mut Split { own, shared: &mut shared })?;
        }
        save(cache, policy, runs, &mut shared)?;
    }
}

/// Saves runs that were replayed, and the shared cells too once many have changed.
fn save<'r, 'c, 's: 'c>(
    cache: &Cache<'_>,
    policy: &Policy,
    runs: impl IntoIterator<Item = (&'r str, (State, Table<'c, 's>))>,
    shared: &mut Table<'_, '_>,
) -> Result<(), GuardError> {
    let mut saved = Vec::new();
    for (run, (state, mut own)) in runs {
        if !own.is_new() {
            cache.drop_claims(run)?;
        }
        let claims = cache.claims(policy, &state, &Split { own: &mut own, shared });
        saved.push(Saved { state, own, claims });
    }
    cache.save(&saved)?;
    if shared.unsaved() > MOST_UNSAVED {
        shared.save()?;
    }
    cache.forget();
    cache.check()
}

impl Releases {
    pub(super) fn read(sql: &mut dyn Sql, run: Option<&str>) -> Result<Self, GuardError> {
        const ALL: &str = "SELECT run, call FROM upheld_receipts WHERE kind = 'released'";
        let rows = match run {
            Some(run) => sql.query(&format!("{ALL} AND run = $1"), &[run.into()]),
            None => sql.query(ALL, &[]),
        }?;
        Ok(Self(rows.iter().map(|row| (row.text(0).into(), row.integer(1).unsigned_abs())).collect()))
    }

    pub(super) fn replay(&self, rules: &RuleSet, receipt: &Receipt, state: &mut State, cells: &mut dyn Cells) {
        let Receipt { run, time, entry, .. } = receipt;
        if entry.call().is_some_and(|call| self.0.contains(&(run.clone(), call))) {
            state.pass_over(rules, cells, *time, entry);
        } else {
            state.apply(rules, cells, *time, entry, None);
        }
    }

    /// Fails unless `receipt` is the one that `state` lacks first.
    fn replay_next(
        &self,
        policy: &Policy,
        receipt: &Receipt,
        state: &mut State,
        cells: &mut dyn Cells,
    ) -> Result<(), GuardError> {
        if receipt.number != state.entries + 1 {
            return Err(missing(&receipt.run));
        }
        self.replay(&policy.rules, receipt, state, cells);
        Ok(())
    }
}

pub(super) fn missing(run: &str) -> GuardError {
    let run = upheld_model::text::safe(run);
    GuardError::Ledger(format!("a receipt of run `{run}` is missing; see `upheld ledger verify`"))
}
