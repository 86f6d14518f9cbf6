//! One contract's states and cells, as rows.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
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
    /// Whether it has no rows yet.
    is_new: bool,
    positions: HashMap<(usize, Value, usize), usize>,
    changed: Vec<(usize, String, usize, Cell)>,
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
        Table { cache: self, run: run.into(), is_new, positions: HashMap::default(), changed: Vec::new() }
    }

    pub(super) fn state(&self, run: &str) -> Result<Option<State>, GuardError> {
        let rows = self.query("SELECT state FROM upheld_states WHERE cache = $1 AND run = $2", [run.into()])?;
        Ok(rows.first().map(|row| serde_json::from_str(row.text(0))).transpose()?)
    }

    pub(super) fn save_state(&self, run: &str, state: &State) -> Result<(), GuardError> {
        let statement = "INSERT INTO upheld_states VALUES ($1, $2, $3) ON CONFLICT (cache, run) DO UPDATE SET state = excluded.state";
        self.query(statement, [run.into(), serde_json::to_string(state)?.into()]).map(drop)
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

    pub(super) fn save_claims(&self, run: &str, names: &[String]) -> Result<(), GuardError> {
        self.query("DELETE FROM upheld_claims WHERE cache = $1 AND run = $2", [run.into()])?;
        let rows: Vec<Row> =
            names.iter().map(|name| vec![self.name.as_str().into(), name.as_str().into(), run.into()]).collect();
        Ok(self.sql(|sql| sql.insert("upheld_claims", "", &rows))?)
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
    pub(super) fn save(&self) -> Result<(), GuardError> {
        const DELETE: &str =
            "DELETE FROM upheld_cells WHERE cache = $1 AND run = $2 AND slot = $3 AND key = $4 AND place = $5";
        let mut rows = Vec::new();
        for (slot, key, place, cell) in &self.changed {
            let address: [Field; 4] = [self.run.as_str().into(), (*slot).into(), key.as_str().into(), (*place).into()];
            if *cell != Cell::default() {
                let cell = serde_json::to_string(cell)?.into();
                rows.push([self.cache.name.as_str().into()].into_iter().chain(address).chain([cell]).collect());
            } else if !self.is_new {
                self.cache.query(DELETE, address)?;
            }
        }
        let conflict = "ON CONFLICT (cache, run, slot, key, place) DO UPDATE SET cell = excluded.cell";
        Ok(self.cache.sql(|sql| sql.insert("upheld_cells", conflict, &rows))?)
    }

    fn stored(&self, Address { slot, key, index, shared }: Address<'_>, is_changed: bool) -> Option<Cell> {
        if self.is_new {
            return None;
        }
        let (key, mut inner) = (key_text(key), self.cache.inner());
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

fn key_text(key: &Value) -> String {
    Some(key.canonical())
        .filter(|text| text.len() <= KEY_BYTES)
        .unwrap_or_else(|| format!("#{}", sha256(&key.canonical())))
}

/// All the cells of one business key go by one name, under every contract.
fn lock_name(slot: usize, key: &str) -> String {
    if key == "null" { format!("slot {slot}") } else { format!("key {key}") }
}
