//! One contract's states and cells, as rows.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use upheld_model::{Text, Value};
use upheld_rules::cells::{Address, Cell, Cells};

use super::sql::{Columns, Field, Row, Sql};
use crate::state::State;
use crate::{GuardError, Policy, sha256};

/// The cells of one key are fetched this many at a time.
const PAGE: usize = 32;
/// A longer key is stored as its digest, since an index has a limit.
const KEY_BYTES: usize = 200;
/// Stands for the run, in the cells that every run shares.
pub(super) const EVERY_RUN: &str = "";

const REPLACE_CELL: &str = "ON CONFLICT (cache, run, slot, key, place) DO UPDATE SET cell = excluded.cell";

/// Reads within one transaction. Cells cannot fail, so the first failure waits here for [`Cache::check`].
pub(super) struct Cache<'s> {
    pub(super) name: String,
    inner: Mutex<Inner<'s>>,
}

struct Inner<'s> {
    sql: &'s mut dyn Sql,
    /// By run, slot, key and first place.
    pages: HashMap<(Text, usize, String, usize), Vec<Row>>,
    /// The names of the shared cells that were used, and whether they were or will be changed.
    touched: BTreeMap<String, bool>,
    failure: Option<GuardError>,
}

/// The cells of one run, or the shared ones, with the changes that have not been saved.
pub(super) struct Table<'c, 's> {
    cache: &'c Cache<'s>,
    run: Text,
    /// If it began with no rows, a fingerprint of each key that has some now. Other keys need no query.
    saved: Option<HashSet<u64>>,
    positions: HashMap<(usize, Value, usize), usize>,
    changed: Vec<(usize, String, usize, Cell)>,
}

/// All that a cache holds of one run.
pub(super) struct Saved<'c, 's> {
    pub(super) state: State,
    pub(super) own: Table<'c, 's>,
    pub(super) claims: Vec<String>,
}

/// Cells mean something only to the release and the contract that made them.
pub(super) fn name_for(policy: &Policy) -> String {
    sha256(&format!("{} {}", env!("CARGO_PKG_VERSION"), policy.digest)).chars().take(16).collect()
}

impl<'s> Cache<'s> {
    pub(super) fn new(sql: &'s mut dyn Sql, name: String) -> Self {
        Self {
            name,
            inner: Mutex::new(Inner { sql, pages: HashMap::default(), touched: BTreeMap::new(), failure: None }),
        }
    }

    pub(super) fn sql<T>(&self, work: impl FnOnce(&mut dyn Sql) -> T) -> T {
        work(self.inner().sql)
    }

    /// A statement whose `$1` is the cache's name.
    pub(super) fn query(&self, statement: &str, rest: impl IntoIterator<Item = Field>) -> Result<Vec<Row>, GuardError> {
        let parameters: Row = [self.name.as_str().into()].into_iter().chain(rest).collect();
        Ok(self.sql(|sql| sql.query(statement, &parameters))?)
    }

    pub(super) fn table(&self, run: &str, is_new: bool) -> Table<'_, 's> {
        Table {
            cache: self,
            run: run.into(),
            saved: is_new.then(HashSet::default),
            positions: HashMap::default(),
            changed: Vec::new(),
        }
    }

    pub(super) fn state(&self, run: &str) -> Result<Option<State>, GuardError> {
        let rows = self.query("SELECT state FROM upheld_states WHERE cache = $1 AND run = $2", [run.into()])?;
        Ok(rows.first().map(|row| serde_json::from_str(row.text(0))).transpose()?)
    }

    /// Saves the states and cells of some runs, and the claims that they newly have.
    pub(super) fn save(&self, runs: &[Saved<'_, '_>]) -> Result<(), GuardError> {
        let (mut states, mut cells, mut claims) = (Vec::new(), Vec::new(), Vec::new());
        for Saved { state, own, claims: names } in runs {
            let (cache, run) = (self.name.as_str(), own.run.as_str());
            states.push(vec![cache.into(), run.into(), state.entries.into(), serde_json::to_string(state)?.into()]);
            own.add_rows(&mut cells)?;
            claims.extend(names.iter().map(|name| vec![cache.into(), name.as_str().into(), run.into()]));
        }
        let replace = "ON CONFLICT (run, cache) DO UPDATE SET entries = excluded.entries, state = excluded.state";
        self.sql(|sql| sql.insert("upheld_states", replace, &states))?;
        self.sql(|sql| sql.insert("upheld_cells", REPLACE_CELL, &cells))?;
        Ok(self.sql(|sql| sql.insert("upheld_claims", "", &claims))?)
    }

    /// The names of the shared cells that the waiting events of a run will change.
    pub(super) fn claims(&self, policy: &Policy, state: &State, cells: &dyn Cells) -> Vec<String> {
        let mut names = Vec::new();
        if policy.rules.spans_runs() {
            state.session.claims(&policy.rules, cells, &mut |address| {
                names.push(lock_name(address.slot, &key_text(address.key)))
            });
        }
        names.sort();
        names.dedup();
        self.inner().touched.extend(names.iter().map(|name| (name.clone(), true)));
        names
    }

    /// Removes the claims of a run. Whoever reads those cells replays the run, so it must not change meanwhile.
    pub(super) fn drop_claims(&self, run: &str) -> Result<(), GuardError> {
        let rows =
            self.query("DELETE FROM upheld_claims WHERE cache = $1 AND run = $2 RETURNING name", [run.into()])?;
        self.inner().touched.extend(rows.iter().map(|row| (row.text(0).to_owned(), true)));
        Ok(())
    }

    pub(super) fn touched(&self) -> BTreeMap<String, bool> {
        self.inner().touched.clone()
    }

    pub(super) fn forget(&self) {
        let mut inner = self.inner();
        inner.pages.clear();
        inner.touched.clear();
    }

    /// Fails if any cell could not be read, since nothing that was worked out from the cells then holds.
    pub(super) fn check(&self) -> Result<(), GuardError> {
        self.inner().failure.clone().map_or(Ok(()), Err)
    }

    fn inner(&self) -> MutexGuard<'_, Inner<'s>> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner<'_> {
    fn fetch(
        &mut self,
        cache: &str,
        run: &Text,
        slot: usize,
        key: String,
        place: usize,
    ) -> Result<Option<Cell>, GuardError> {
        const PAGE_OF_CELLS: &str = "SELECT place, cell FROM upheld_cells WHERE cache = $1 AND run = $2 AND slot = $3 AND key = $4 AND place >= $5 AND place < $6";
        let first = place / PAGE * PAGE;
        let page = (run.clone(), slot, key, first);
        if !self.pages.contains_key(&page) {
            let parameters = [
                cache.into(),
                run.as_str().into(),
                slot.into(),
                page.2.as_str().into(),
                first.into(),
                (first + PAGE).into(),
            ];
            self.pages.insert(page.clone(), self.sql.query(PAGE_OF_CELLS, &parameters)?);
        }
        let row = self.pages.get(&page).into_iter().flatten().find(|row| row.first() == Some(&place.into()));
        Ok(row.map(|row| serde_json::from_str(row.text(1))).transpose()?)
    }
}

impl Table<'_, '_> {
    /// Writes the changes, and lets go of them. The cache must forget its pages before the table is read again.
    pub(super) fn save(&mut self) -> Result<(), GuardError> {
        // An index takes its keys fastest in order.
        self.changed.sort_unstable_by(|one, other| (one.0, &one.1, one.2).cmp(&(other.0, &other.1, other.2)));
        let mut rows = Vec::new();
        self.add_rows(&mut rows)?;
        self.cache.sql(|sql| sql.insert("upheld_cells", REPLACE_CELL, &rows))?;
        if let Some(saved) = &mut self.saved {
            saved.extend(self.changed.iter().map(|(slot, key, ..)| fingerprint(*slot, key)));
        }
        self.positions.clear();
        self.changed.clear();
        Ok(())
    }

    pub(super) fn unsaved(&self) -> usize {
        self.changed.len()
    }

    /// Whether it had no rows when it was opened.
    pub(super) fn is_new(&self) -> bool {
        self.saved.is_some()
    }

    fn may_hold(&self, slot: usize, key: &str) -> bool {
        self.saved.as_ref().is_none_or(|saved| saved.contains(&fingerprint(slot, key)))
    }

    /// Adds a row for each changed cell, but deletes the row of one that has become empty.
    fn add_rows(&self, rows: &mut Vec<Row>) -> Result<(), GuardError> {
        const DELETE: &str =
            "DELETE FROM upheld_cells WHERE cache = $1 AND run = $2 AND slot = $3 AND key = $4 AND place = $5";
        for (slot, key, place, cell) in &self.changed {
            let address: [Field; 4] = [self.run.as_str().into(), (*slot).into(), key.as_str().into(), (*place).into()];
            if *cell != Cell::default() {
                let cell = serde_json::to_string(cell)?.into();
                rows.push([self.cache.name.as_str().into()].into_iter().chain(address).chain([cell]).collect());
            } else if self.may_hold(*slot, key) {
                self.cache.query(DELETE, address)?;
            }
        }
        Ok(())
    }

    fn stored(&self, Address { slot, key, index, shared }: Address<'_>, is_changed: bool) -> Option<Cell> {
        let key = Some(key_text(key)).filter(|key| self.may_hold(slot, key))?;
        let mut inner = self.cache.inner();
        if shared {
            *inner.touched.entry(lock_name(slot, &key)).or_default() |= is_changed;
        }
        if inner.failure.is_some() {
            return None;
        }
        inner.fetch(&self.cache.name, &self.run, slot, key, index).map_err(|error| inner.failure = Some(error)).ok()?
    }
}

impl Cells for Table<'_, '_> {
    fn read(&self, address: Address<'_>) -> Option<Cow<'_, Cell>> {
        match self.positions.get(&(address.slot, address.key.clone(), address.index)) {
            Some(position) => self.changed.get(*position).map(|(.., cell)| Cow::Borrowed(cell)),
            None => self.stored(address, false).map(Cow::Owned),
        }
    }

    #[expect(clippy::indexing_slicing, reason = "the position has just been found or made")]
    fn write(&mut self, address: Address<'_>) -> &mut Cell {
        let Address { slot, key, index, .. } = address;
        let position = *self.positions.entry((slot, key.clone(), index)).or_insert(self.changed.len());
        if position == self.changed.len() {
            self.changed.push((slot, key_text(key), index, self.stored(address, true).unwrap_or_default()));
        }
        &mut self.changed[position].3
    }
}

fn fingerprint(slot: usize, key: &str) -> u64 {
    FixedState::default().hash_one((slot, key))
}

fn key_text(key: &Value) -> String {
    Some(key.canonical())
        .filter(|text| text.len() <= KEY_BYTES)
        .unwrap_or_else(|| format!("#{}", sha256(&key.canonical())))
}

/// All the cells of one business key go by one name, under every contract.
fn lock_name(slot: usize, key: &str) -> String {
    if key == "null" { format!("slot {slot}") } else { format!("key {key}") }
}
