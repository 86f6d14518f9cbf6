use std::borrow::Cow;

use hashbrown::HashMap;
use upheld_model::Value;

use super::{Address, Cell, Cells};

/// Changes on top of cells that stay as they are, so that a monitor can be asked "what if?" with its usual code.
pub(crate) struct Overlay<'a> {
    base: &'a dyn Cells,
    changed: HashMap<(usize, Value, usize), Cell>,
}

impl<'a> Overlay<'a> {
    pub(crate) fn new(base: &'a dyn Cells) -> Self {
        Self { base, changed: HashMap::new() }
    }
}

fn owned(address: Address<'_>) -> (usize, Value, usize) {
    (address.slot, address.key.clone(), address.index)
}

impl Cells for Overlay<'_> {
    fn read(&self, address: Address<'_>) -> Option<Cow<'_, Cell>> {
        self.changed.get(&owned(address)).map(Cow::Borrowed).or_else(|| self.base.read(address))
    }

    fn write(&mut self, address: Address<'_>) -> &mut Cell {
        self.changed.entry(owned(address)).or_insert_with(|| self.base.read(address).unwrap_or_default().into_owned())
    }
}
