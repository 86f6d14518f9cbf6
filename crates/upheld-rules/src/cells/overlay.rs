use std::borrow::Cow;

use hashbrown::HashMap;
use upheld_model::Value;

use super::{Address, Cell, Cells};

/// One call changes about this many cells at most, and a scan finds one of those sooner than a hash does.
const SCANNED: usize = 24;

/// Changes on top of cells that stay as they are, so that a monitor can be asked "what if?" with its usual code.
pub(crate) struct Overlay<'a> {
    base: &'a dyn Cells,
    pub(crate) changes: Changes,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Changes {
    all: Vec<Change>,
    /// The [`slot_bit`] of each. Most cells that are sought have not been changed.
    slots: u128,
    /// The positions of those past the scanned ones.
    index: HashMap<(usize, Value, usize), usize>,
}

#[derive(Clone, Debug)]
struct Change {
    slot: usize,
    shared: bool,
    key: Value,
    index: usize,
    cell: Cell,
}

impl<'a> Overlay<'a> {
    pub(crate) fn new(base: &'a dyn Cells) -> Self {
        Self { base, changes: Changes::default() }
    }
}

impl Changes {
    pub(crate) fn addresses(&self) -> impl Iterator<Item = Address<'_>> {
        self.all.iter().map(|Change { slot, shared, key, index, .. }| Address {
            slot: *slot,
            shared: *shared,
            key,
            index: *index,
        })
    }

    pub(crate) fn apply_to(self, cells: &mut dyn Cells) {
        for Change { slot, shared, key, index, cell } in self.all {
            cells.set(Address { slot, shared, key: &key, index }, cell);
        }
    }

    #[inline(always)]
    fn find(&self, Address { slot, key, index, .. }: Address<'_>) -> Option<usize> {
        if self.slots & slot_bit(slot) == 0 {
            return None;
        }
        let is_there = |change: &Change| change.slot == slot && change.index == index && change.key == *key;
        let scanned = self.all.iter().take(SCANNED).position(is_there);
        if self.index.is_empty() {
            scanned
        } else {
            scanned.or_else(|| self.index.get(&(slot, key.clone(), index)).copied())
        }
    }

    #[inline]
    fn add(&mut self, Address { slot, shared, key, index }: Address<'_>, cell: Cell) -> usize {
        let position = self.all.len();
        if position == 0 {
            self.all.reserve(SCANNED / 2);
        } else if position >= SCANNED {
            self.index.insert((slot, key.clone(), index), position);
        }
        self.slots |= slot_bit(slot);
        self.all.push(Change { slot, shared, key: key.clone(), index, cell });
        position
    }
}

fn slot_bit(slot: usize) -> u128 {
    1 << (slot % 128)
}

impl Cells for Overlay<'_> {
    fn read(&self, address: Address<'_>) -> Option<Cow<'_, Cell>> {
        let changed = self.changes.find(address).and_then(|position| self.changes.all.get(position));
        changed.map(|change| Cow::Borrowed(&change.cell)).or_else(|| self.base.read(address))
    }

    fn set(&mut self, address: Address<'_>, cell: Cell) {
        match self.changes.find(address).and_then(|position| self.changes.all.get_mut(position)) {
            Some(change) => change.cell = cell,
            None => _ = self.changes.add(address, cell),
        }
    }

    #[expect(clippy::indexing_slicing, reason = "the position has just been found or made")]
    fn write(&mut self, address: Address<'_>) -> &mut Cell {
        let position = match self.changes.find(address) {
            Some(position) => position,
            None => self.changes.add(address, self.base.read(address).unwrap_or_default().into_owned()),
        };
        &mut self.changes.all[position].cell
    }
}
