use std::borrow::Cow;

use hashbrown::{Equivalent, HashMap};
use upheld_model::Value;

use super::{Address, Cell, Cells};

/// Cells in memory.
#[derive(Clone, Debug, Default)]
pub struct Memory(Vec<Table>);

#[derive(Clone, Debug, Default)]
struct Table {
    unkeyed: Vec<Cell>,
    /// Positions in `keyed`. Cells lie in the order that they were made, so recent ones share cache lines however
    /// long the run is.
    positions: HashMap<(Value, usize), usize>,
    keyed: Vec<Cell>,
}

#[derive(Hash)]
struct Borrowed<'a>(&'a Value, usize);

impl Equivalent<(Value, usize)> for Borrowed<'_> {
    fn equivalent(&self, (key, index): &(Value, usize)) -> bool {
        self.1 == *index && self.0 == key
    }
}

impl Cells for Memory {
    fn read(&self, Address { slot, key, index, .. }: Address<'_>) -> Option<Cow<'_, Cell>> {
        let table = self.0.get(slot)?;
        let cell = match key {
            Value::Null => table.unkeyed.get(index),
            _ => table.keyed.get(*table.positions.get(&Borrowed(key, index))?),
        };
        cell.map(Cow::Borrowed)
    }

    fn write(&mut self, Address { slot, key, index, .. }: Address<'_>) -> &mut Cell {
        let table = grown_to(&mut self.0, slot);
        if key.is_null() {
            return grown_to(&mut table.unkeyed, index);
        }
        let position = *table.positions.entry((key.clone(), index)).or_insert(table.keyed.len());
        grown_to(&mut table.keyed, position)
    }
}

#[expect(clippy::indexing_slicing, reason = "the list has just been made long enough")]
fn grown_to<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if items.len() <= index {
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}

/// One run's cells, beside those that all runs share.
pub(crate) struct Split<'a> {
    pub(crate) own: &'a mut Memory,
    pub(crate) shared: &'a mut Memory,
}

impl Cells for Split<'_> {
    fn read(&self, address: Address<'_>) -> Option<Cow<'_, Cell>> {
        if address.shared { self.shared.read(address) } else { self.own.read(address) }
    }

    fn write(&mut self, address: Address<'_>) -> &mut Cell {
        if address.shared { self.shared.write(address) } else { self.own.write(address) }
    }
}
