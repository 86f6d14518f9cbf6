//! Brings a cache level with the receipts, after an operator or another contract has added some.

use std::collections::{BTreeMap, BTreeSet};

use upheld_model::Text;
use upheld_rules::Ticket;
use upheld_rules::cells::{Cells, Split};

use super::cache::{Cache, EVERY_RUN, Table};
use super::receipt::{self, Receipt};
use super::schema::whole_ledger;
use super::sql::Columns;
use crate::state::State;
use crate::{GuardError, Policy};

/// Receipts that are replayed between two saves.
const BATCH: usize = 4096;
/// Contracts that read across runs and keep their cache, as an old and a new one must while a fleet changes over.
const SHARED_CACHES: usize = 3;

/// Applies the receipts of `run` that `state` lacks.
pub(super) fn one_run(
    cache: &Cache<'_>,
    policy: &Policy,
    run: &str,
    state: &mut State,
    cells: &mut dyn Cells,
) -> Result<(), GuardError> {
    let released = if state.entries == 0 { releases(cache, Some(run))? } else { BTreeSet::new() };
    loop {
        let parameters = [run.into(), state.entries.into(), BATCH.into()];
        let batch =
            cache.sql(|sql| receipt::select(sql, "run = $1 AND number > $2 ORDER BY number LIMIT $3", &parameters))?;
        batch.iter().try_for_each(|(_, receipt)| replay(policy, receipt, &released, state, cells))?;
        if batch.len() < BATCH {
            return Ok(());
        }
    }
}

/// Whether the shared cells hold every receipt.
pub(super) fn is_level(cache: &Cache<'_>) -> Result<bool, GuardError> {
    let level = "SELECT built FROM upheld_shared_caches WHERE cache = $1 AND NOT EXISTS (SELECT 1 FROM upheld_behind WHERE cache = $1)";
    Ok(!cache.query(level, [])?.is_empty())
}

/// Levels the shared cells, in a transaction of its own that keeps all others out.
pub(super) fn every_run(cache: &Cache<'_>, policy: &Policy) -> Result<(), GuardError> {
    cache.sql(|sql| sql.begin(&[whole_ledger(true)]))?;
    let is_built = !cache.query("SELECT built FROM upheld_shared_caches WHERE cache = $1", [])?.is_empty();
    if !is_built || !those_behind(cache, policy)? {
        rebuild(cache, policy)?;
    }
    cache.query("DELETE FROM upheld_behind WHERE cache = $1", [])?;
    cache.check()?;
    Ok(cache.sql(|sql| sql.batch("COMMIT"))?)
}

/// Drops all that a cache holds of one run.
pub(super) fn drop_run(cache: &Cache<'_>, run: &str) -> Result<(), GuardError> {
    let tables = ["upheld_states", "upheld_cells"].iter();
    tables
        .map(|table| cache.query(&format!("DELETE FROM {table} WHERE cache = $1 AND run = $2"), [run.into()]))
        .try_for_each(|done| done.map(drop))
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
        save(cache, policy, row.text(0), (state, own), &mut shared)?;
    }
    shared.save().map(|()| true)
}

fn rebuild(cache: &Cache<'_>, policy: &Policy) -> Result<(), GuardError> {
    let others = cache.query("SELECT cache FROM upheld_shared_caches WHERE cache <> $1 ORDER BY built DESC", [])?;
    for name in others.iter().skip(SHARED_CACHES - 1).map(|row| row.text(0)).chain([cache.name.as_str()]) {
        for table in ["states", "cells", "claims", "behind", "shared_caches"] {
            cache.sql(|sql| sql.query(&format!("DELETE FROM upheld_{table} WHERE cache = $1"), &[name.into()]))?;
        }
    }
    let (released, mut last) = (releases(cache, None)?, 0_i64);
    let mut shared = cache.table(EVERY_RUN, true);
    loop {
        cache.forget();
        let batch =
            cache.sql(|sql| receipt::select(sql, "id > $1 ORDER BY id LIMIT $2", &[last.into(), BATCH.into()]))?;
        let mut runs = BTreeMap::new();
        for (id, receipt) in &batch {
            if !runs.contains_key(&receipt.run) {
                let is_new = receipt.number == 1;
                runs.insert(
                    &receipt.run,
                    if is_new {
                        (State::default(), cache.table(&receipt.run, true))
                    } else {
                        load(cache, &receipt.run)?
                    },
                );
            }
            if let Some((state, own)) = runs.get_mut(&receipt.run) {
                replay(policy, receipt, &released, state, &mut Split { own, shared: &mut shared })?;
            }
            last = *id;
        }
        runs.into_iter().try_for_each(|(run, loaded)| save(cache, policy, run, loaded, &mut shared))?;
        if batch.len() < BATCH {
            break;
        }
    }
    shared.save()?;
    cache.query("INSERT INTO upheld_shared_caches VALUES ($1, $2)", [crate::now().into()]).map(drop)
}

pub(super) fn load<'c, 's>(cache: &'c Cache<'s>, run: &str) -> Result<(State, Table<'c, 's>), GuardError> {
    let state = cache.state(run)?;
    let cells = cache.table(run, state.is_none());
    Ok((state.unwrap_or_default(), cells))
}

fn save(
    cache: &Cache<'_>,
    policy: &Policy,
    run: &str,
    (state, mut own): (State, Table<'_, '_>),
    shared: &mut Table<'_, '_>,
) -> Result<(), GuardError> {
    cache.save_claims(run, &cache.claims(policy, &state, &Split { own: &mut own, shared }))?;
    cache.save_state(run, &state).and_then(|()| own.save())
}

fn releases(cache: &Cache<'_>, run: Option<&str>) -> Result<BTreeSet<(Text, Ticket)>, GuardError> {
    const ALL: &str = "SELECT run, call FROM upheld_receipts WHERE kind = 'released'";
    let rows = cache.sql(|sql| match run {
        Some(run) => sql.query(&format!("{ALL} AND run = $1"), &[run.into()]),
        None => sql.query(ALL, &[]),
    })?;
    Ok(rows.iter().map(|row| (row.text(0).into(), row.integer(1).unsigned_abs())).collect())
}

fn replay(
    policy: &Policy,
    receipt: &Receipt,
    released: &BTreeSet<(Text, Ticket)>,
    state: &mut State,
    cells: &mut dyn Cells,
) -> Result<(), GuardError> {
    let Receipt { run, number, time, entry, .. } = receipt;
    if *number != state.entries + 1 {
        return Err(GuardError::Ledger(format!("a receipt of run `{run}` is missing; see `upheld ledger verify`")));
    }
    if entry.call().is_some_and(|call| released.contains(&(run.clone(), call))) {
        state.pass_over(&policy.rules, cells, *time, entry);
    } else {
        state.apply(&policy.rules, cells, *time, entry, None);
    }
    Ok(())
}
