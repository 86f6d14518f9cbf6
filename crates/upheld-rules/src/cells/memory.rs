use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use upheld_model::Value;

use super::{Address, Cell, Cells};

/// Cells in memory.
///
/// Keys are numbered, and cells laid out, in the order that they come. A call then costs one look-up however many
/// rules share its key, and recent cells share cache lines however long the run is.
#[derive(Debug, Default)]
pub struct Memory {
    keys: Keys,
    tables: Vec<Table>,
    /// The positions of the keyed cells whose index is above 0, by slot, key and index.
    later: HashMap<[usize; 3], usize>,
    arena: Arena,
}

/// Positions in the arena, counted from 1.
#[derive(Debug, Default)]
struct Table {
    /// By index.
    unkeyed: Vec<usize>,
    /// Of each key's first cell.
    firsts: Vec<usize>,
}

#[derive(Debug, Default)]
struct Keys {
    values: Vec<Value>,
    /// Each key's number, with part of its hash, so that the table can grow without reading the keys.
    numbers: HashTable<(u32, usize)>,
    hasher: DefaultHashBuilder,
    last_used: AtomicUsize,
}

/// Grows without moving what it holds.
#[derive(Debug, Default)]
struct Arena {
    chunks: Vec<Vec<Cell>>,
    length: usize,
}

impl Cells for Memory {
    fn read(&self, Address { slot, key, index, .. }: Address<'_>) -> Option<Cow<'_, Cell>> {
        let table = self.tables.get(slot)?;
        let cell = match (key, index) {
            (Value::Null, _) => self.arena.get(*table.unkeyed.get(index)?),
            _ if table.firsts.is_empty() && index == 0 => None,
            (_, 0) => self.arena.get(*table.firsts.get(self.keys.find(key)?)?),
            _ => self.arena.get(*self.later.get(&[slot, self.keys.find(key)?, index])?),
        };
        cell.map(Cow::Borrowed)
    }

    fn write(&mut self, Address { slot, key, index, .. }: Address<'_>) -> &mut Cell {
        let table = grown_to(&mut self.tables, slot);
        if key.is_null() {
            return self.arena.at(grown_to(&mut table.unkeyed, index));
        }
        let number = self.keys.find(key).unwrap_or_else(|| self.keys.add(key));
        let position = match index {
            0 => grown_to(&mut table.firsts, number),
            _ => self.later.entry([slot, number, index]).or_default(),
        };
        self.arena.at(position)
    }
}

impl Keys {
    #[inline]
    fn find(&self, key: &Value) -> Option<usize> {
        let last = self.last_used.load(Ordering::Relaxed);
        if self.values.get(last) == Some(key) {
            return Some(last);
        }
        let hash = self.hash(key);
        let (_, number) =
            self.numbers.find(spread(hash), |(own, number)| *own == hash && self.values.get(*number) == Some(key))?;
        self.last_used.store(*number, Ordering::Relaxed);
        Some(*number)
    }

    fn add(&mut self, key: &Value) -> usize {
        let (hash, number) = (self.hash(key), self.values.len());
        self.numbers.insert_unique(spread(hash), (hash, number), |(hash, _)| spread(*hash));
        self.values.push(key.clone());
        *self.last_used.get_mut() = number;
        number
    }

    fn hash(&self, key: &Value) -> u32 {
        self.hasher.hash_one(key) as u32
    }
}

/// The table takes bits from both ends of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Arena {
    const CHUNK: usize = 64;

    fn get(&self, position: usize) -> Option<&Cell> {
        let index = position.checked_sub(1)?;
        self.chunks.get(index / Self::CHUNK)?.get(index % Self::CHUNK)
    }

    /// The cell at `position`, which is set to that of a new cell if it is 0.
    #[inline]
    fn at(&mut self, position: &mut usize) -> &mut Cell {
        if *position == 0 {
            self.length += 1;
            *position = self.length;
        }
        let chunk = grown_to(&mut self.chunks, (*position - 1) / Self::CHUNK);
        if chunk.is_empty() {
            grow(chunk, Self::CHUNK);
        }
        grown_to(chunk, (*position - 1) % Self::CHUNK)
    }
}

#[expect(clippy::indexing_slicing, reason = "the list has just been made long enough")]
#[inline(always)]
fn grown_to<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if items.len() <= index {
        grow(items, index + 1);
    }
    &mut items[index]
}

#[inline(never)]
fn grow<T: Default>(items: &mut Vec<T>, length: usize) {
    /// Enough for the keys of most runs.
    const FIRST_CAPACITY: usize = 16;
    if items.capacity() == 0 {
        items.reserve(FIRST_CAPACITY.max(length));
    }
    items.resize_with(length, T::default);
}
