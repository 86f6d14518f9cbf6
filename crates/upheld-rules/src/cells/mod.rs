//! Where monitors keep their state: small cells, addressed by slot and key.
//!
//! A monitor touches only the cells of the keys that an event names, so the cost of a call does not grow with the
//! history, and the cells can as well be rows in a database.

mod cell;
mod memory;
mod overlay;

use std::borrow::Cow;
use std::marker::PhantomData;

use upheld_model::Value;

pub use cell::Cell;
pub(crate) use cell::{Entry, Mark, Stored, Track};
pub use memory::Memory;
pub(crate) use overlay::{Changes, Overlay};

/// A store of cells.
pub trait Cells: Send + Sync {
    fn read(&self, address: Address<'_>) -> Option<Cow<'_, Cell>>;

    /// The cell to change, which is the default at first.
    fn write(&mut self, address: Address<'_>) -> &mut Cell;

    fn set(&mut self, address: Address<'_>, cell: Cell) {
        *self.write(address) = cell;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address<'a> {
    /// Which table of which rule. Slots are numbered from 0 in each rule set.
    pub slot: usize,
    /// Whether the cell belongs to every run, and not to one.
    pub shared: bool,
    /// A business key, or `null`.
    pub key: &'a Value,
    /// A place in a sequence of cells under one key.
    pub index: usize,
}

/// One run's cells, beside those that all runs share.
pub struct Split<'a> {
    pub own: &'a mut dyn Cells,
    pub shared: &'a mut dyn Cells,
}

impl Cells for Split<'_> {
    fn read(&self, address: Address<'_>) -> Option<Cow<'_, Cell>> {
        if address.shared { self.shared.read(address) } else { self.own.read(address) }
    }

    fn write(&mut self, address: Address<'_>) -> &mut Cell {
        if address.shared { self.shared.write(address) } else { self.own.write(address) }
    }
}

/// The key of a cell that belongs to no business key.
pub(crate) const NO_KEY: &Value = &Value::Null;

/// A table of cells that each hold a `T`.
#[derive(Clone, Debug)]
pub(crate) struct Slot<T> {
    slot: usize,
    shared: bool,
    holds: PhantomData<T>,
}

/// Hands out slots.
#[derive(Debug, Default)]
pub(crate) struct Slots(usize);

impl Slots {
    pub(crate) fn next<T>(&mut self, shared: bool) -> Slot<T> {
        self.0 += 1;
        Slot { slot: self.0 - 1, shared, holds: PhantomData }
    }
}

impl<T: Stored> Slot<T> {
    pub(crate) fn get(&self, cells: &dyn Cells, key: &Value) -> Option<T> {
        self.get_at(cells, key, 0)
    }

    pub(crate) fn get_at(&self, cells: &dyn Cells, key: &Value, index: usize) -> Option<T> {
        T::inside(&*cells.read(self.address(key, index))?).cloned()
    }

    pub(crate) fn set(&self, cells: &mut dyn Cells, key: &Value, content: T) {
        self.set_at(cells, key, 0, content);
    }

    pub(crate) fn set_at(&self, cells: &mut dyn Cells, key: &Value, index: usize, content: T) {
        cells.set(self.address(key, index), content.into_cell());
    }

    /// Empties a cell, so that a store can drop it.
    pub(crate) fn clear_at(&self, cells: &mut dyn Cells, key: &Value, index: usize) {
        cells.set(self.address(key, index), Cell::default());
    }

    /// Changes a cell, which starts as the default.
    pub(crate) fn update<R>(&self, cells: &mut dyn Cells, key: &Value, change: impl FnOnce(&mut T) -> R) -> R
    where
        T: Default,
    {
        let cell = cells.write(self.address(key, 0));
        if let Some(content) = T::inside_mut(cell) {
            return change(content);
        }
        let mut content = T::default();
        let changed = change(&mut content);
        *cell = content.into_cell();
        changed
    }

    fn address<'a>(&self, key: &'a Value, index: usize) -> Address<'a> {
        Address { slot: self.slot, shared: self.shared, key, index }
    }
}

/// A list that only grows, with a cell for each item.
#[derive(Clone, Debug)]
pub(crate) struct Log<T> {
    length: Slot<usize>,
    items: Slot<T>,
}

impl<T: Stored> Log<T> {
    pub(crate) fn new(slots: &mut Slots, shared: bool) -> Self {
        Self { length: slots.next(shared), items: slots.next(shared) }
    }

    pub(crate) fn push(&self, cells: &mut dyn Cells, item: T) {
        let index = self.length.update(cells, NO_KEY, |length| std::mem::replace(length, *length + 1));
        self.items.set_at(cells, NO_KEY, index, item);
    }

    pub(crate) fn get(&self, cells: &dyn Cells, index: usize) -> Option<T> {
        self.items.get_at(cells, NO_KEY, index)
    }

    pub(crate) fn len(&self, cells: &dyn Cells) -> usize {
        self.length.get(cells, NO_KEY).unwrap_or(0)
    }

    pub(crate) fn iter<'a>(&'a self, cells: &'a dyn Cells) -> impl Iterator<Item = T> + 'a {
        (0..self.len(cells)).filter_map(move |index| self.get(cells, index))
    }
}
