//! How a resource's records lie in cells: a shelf for each key, oldest record first. A list is one shelf.

use serde::{Deserialize, Serialize};
use upheld_model::{Nanos, Value};

use super::{Change, ChangeKind, Listener, Sign};
use crate::act::Act;
use crate::cells::{Cells, Entry, Log, Mark, NO_KEY, Slot, Slots};
use crate::choose::Doubt;
use crate::window::{UNTIMED, Window};

#[derive(Clone, Debug)]
pub(crate) struct Shelves {
    resource: usize,
    keeps_newest: bool,
    shared: bool,
    shelves: Slot<Shelf>,
    entries: Slot<Entry>,
    expiry: Option<Expiry>,
    pub(crate) reading: Reading,
    /// Whether nothing needs to hear of a record that leaves the window. Each key then expires by itself, so runs that
    /// share the records have no one cell that they all change.
    pub(crate) expires_by_key: bool,
    /// The newest record of each key that could not be known. One whose key is unknown too has the key `null`.
    lost: Slot<Mark>,
    /// The newest of those, whatever its key.
    last_lost: Slot<Mark>,
    /// The calls that have returned, by the order of their starts.
    returns: Slot<usize>,
    keys: Log<Value>,
    census: Slot<Census>,
}

/// How much conditions ask of a resource. What none asks for is not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reading {
    Never,
    ByKey,
    Whole,
}

/// How many keys surely have a record, and how many others may have one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Census {
    sure: usize,
    doubtful: usize,
}

/// The live records of one key are its entries from `first` up to `end`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shelf {
    first: usize,
    end: usize,
    /// How many of them may be no records, and why the newest of those may not.
    doubtful: usize,
    doubt: Option<Doubt>,
}

impl Shelf {
    fn census(&self) -> Census {
        let is_sure = self.end - self.first > self.doubtful;
        Census { sure: is_sure.into(), doubtful: (!is_sure && self.doubtful > 0).into() }
    }
}

#[derive(Clone, Debug)]
struct Expiry {
    window: Window,
    /// The key and time of each record, in the order that they came.
    arrivals: Log<Entry>,
    expired: Slot<usize>,
}

impl Shelves {
    pub(crate) fn new(
        resource: usize,
        keeps_newest: bool,
        shared: bool,
        window: Option<Window>,
        slots: &mut Slots,
    ) -> Self {
        let expiry =
            window.map(|window| Expiry { window, arrivals: Log::new(slots, shared), expired: slots.next(shared) });
        Self {
            resource,
            keeps_newest,
            shared,
            shelves: slots.next(shared),
            entries: slots.next(shared),
            expiry,
            reading: Reading::Never,
            expires_by_key: true,
            lost: slots.next(shared),
            last_lost: slots.next(shared),
            returns: slots.next(shared),
            keys: Log::new(slots, shared),
            census: slots.next(shared),
        }
    }

    pub(crate) fn resource(&self) -> usize {
        self.resource
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.shared
    }

    pub(crate) fn has_window(&self) -> bool {
        self.expiry.is_some()
    }

    pub(crate) fn keeps_newest(&self) -> bool {
        self.keeps_newest
    }

    pub(super) fn has_had(&self, cells: &dyn Cells, key: &Value) -> bool {
        self.shelves.get(cells, key).is_some()
    }

    pub(super) fn put(
        &self,
        key: &Value,
        mut entry: Entry,
        act: &Act<'_>,
        cells: &mut dyn Cells,
        listener: &mut Listener<'_>,
    ) {
        if let Some(Expiry { arrivals, .. }) = &self.expiry {
            match entry.mark.time {
                Some(_) if self.expires_by_key => {
                    self.remove(key, |older| self.has_expired(&older.mark, act.time), act, cells, listener);
                }
                Some(_) => arrivals.push(cells, Entry { value: key.clone(), mark: entry.mark.clone() }),
                None => entry.mark.doubt = Some(UNTIMED.into()),
            }
        }
        // A record that no condition reads, and that never leaves, is of no use once it has been counted.
        if self.reading > Reading::Never || self.keeps_newest || self.has_window() {
            self.shelve(key, &entry, act, cells, listener);
        }
        let (value, doubt) = (&entry.value, entry.mark.doubt.as_ref());
        self.tell(act, ChangeKind::Counted { value, doubt, sign: Sign::Added }, cells, listener);
        self.tell(act, ChangeKind::Arrived { value, doubt }, cells, listener);
    }

    fn shelve(&self, key: &Value, entry: &Entry, act: &Act<'_>, cells: &mut dyn Cells, listener: &mut Listener<'_>) {
        let mut shelf = self.shelves.get(cells, key).unwrap_or_default();
        let doubt = entry.mark.doubt.as_ref();
        if self.keeps_newest && doubt.is_none() {
            self.remove_while(key, &mut shelf, |_| true, act, cells, listener);
        } else if self.keeps_newest
            && shelf.doubtful == 0
            && let Some(older) = self.entries.get_at(cells, key, shelf.first)
        {
            // It may or may not have been replaced.
            self.tell(
                act,
                ChangeKind::Counted { value: &older.value, doubt: None, sign: Sign::Removed },
                cells,
                listener,
            );
            self.tell(act, ChangeKind::Counted { value: &older.value, doubt, sign: Sign::Added }, cells, listener);
        }
        self.entries.set_at(cells, key, shelf.end, entry.clone());
        shelf.end += 1;
        if doubt.is_some() {
            (shelf.doubtful, shelf.doubt) = (shelf.doubtful + 1, doubt.cloned());
        }
        self.save(cells, key, shelf);
    }

    /// Notes a record that cannot be known, though its key may be.
    pub(super) fn lose(
        &self,
        key: Option<&Value>,
        act: &Act<'_>,
        doubt: &Doubt,
        cells: &mut dyn Cells,
        listener: &mut Listener<'_>,
    ) {
        if self.reading > Reading::Never {
            let mark = act.mark(Some(doubt.clone()));
            self.lost.set(cells, key.unwrap_or(NO_KEY), mark.clone());
            self.last_lost.set(cells, NO_KEY, mark);
        }
        let replaced = key.filter(|_| self.keeps_newest);
        if let Some(key) = replaced {
            self.remove(key, |_| true, act, cells, listener);
        }
        self.tell(act, ChangeKind::Lost { doubt, is_placed: replaced.is_some() }, cells, listener);
    }

    /// Removes the records that have left the window by the time of `act`.
    pub(super) fn expire(&self, act: &Act<'_>, cells: &mut dyn Cells, listener: &mut Listener<'_>) {
        let Some(Expiry { window, arrivals, expired }) = self.expiry.as_ref().filter(|_| !self.expires_by_key) else {
            return;
        };
        let has_expired = |entry: &Entry| window.has_expired(entry.mark.time, act.time);
        let mut count = expired.get(cells, NO_KEY).unwrap_or(0);
        while let Some(arrival) = arrivals.get(cells, count).filter(has_expired) {
            // A record without a time has surely expired once a later one has.
            self.remove(&arrival.value, |entry| entry.mark.order <= arrival.mark.order, act, cells, listener);
            count += 1;
            expired.set(cells, NO_KEY, count);
        }
    }

    fn remove(
        &self,
        key: &Value,
        goes: impl Fn(&Entry) -> bool,
        act: &Act<'_>,
        cells: &mut dyn Cells,
        listener: &mut Listener<'_>,
    ) {
        if let Some(mut shelf) = self.shelves.get(cells, key) {
            self.remove_while(key, &mut shelf, goes, act, cells, listener);
            self.save(cells, key, shelf);
        }
    }

    fn remove_while(
        &self,
        key: &Value,
        shelf: &mut Shelf,
        goes: impl Fn(&Entry) -> bool,
        act: &Act<'_>,
        cells: &mut dyn Cells,
        listener: &mut Listener<'_>,
    ) {
        while shelf.first < shelf.end
            && let Some(entry) = self.entries.get_at(cells, key, shelf.first).filter(&goes)
        {
            let may_be_replaced = shelf.doubt.as_ref().filter(|_| self.keeps_newest && shelf.doubtful > 0);
            let doubt = entry.mark.doubt.as_ref().or(may_be_replaced);
            self.tell(act, ChangeKind::Counted { value: &entry.value, doubt, sign: Sign::Removed }, cells, listener);
            shelf.doubtful -= usize::from(entry.mark.doubt.is_some());
            self.entries.clear_at(cells, key, shelf.first);
            shelf.first += 1;
        }
    }

    fn save(&self, cells: &mut dyn Cells, key: &Value, shelf: Shelf) {
        if self.reading == Reading::Whole && !key.is_null() {
            let older = self.shelves.get(cells, key);
            if older.is_none() {
                self.keys.push(cells, key.clone());
            }
            let (before, after) = (older.unwrap_or_default().census(), shelf.census());
            self.census.update(cells, NO_KEY, |census| {
                census.sure = census.sure + after.sure - before.sure;
                census.doubtful = census.doubtful + after.doubtful - before.doubtful;
            });
        }
        self.shelves.set(cells, key, shelf);
    }

    fn tell(&self, act: &Act<'_>, kind: ChangeKind<'_>, cells: &mut dyn Cells, listener: &mut Listener<'_>) {
        listener(&Change { resource: self.resource, act, kind }, cells);
    }
}

/// For conditions.
impl Shelves {
    /// The live entries of `key`, oldest first.
    pub(super) fn live<'a>(
        &'a self,
        cells: &'a dyn Cells,
        key: &'a Value,
        now: Option<Nanos>,
    ) -> impl DoubleEndedIterator<Item = Entry> + 'a {
        let shelf = self.shelves.get(cells, key).unwrap_or_default();
        let entries = (shelf.first..shelf.end).filter_map(move |index| self.entries.get_at(cells, key, index));
        entries.filter(move |entry| !self.has_expired(&entry.mark, now))
    }

    /// The live entry at `index` of a list.
    pub(super) fn at(&self, cells: &dyn Cells, index: usize) -> Option<Entry> {
        self.entries.get_at(cells, NO_KEY, self.shelves.get(cells, NO_KEY)?.first.checked_add(index)?)
    }

    /// Every key that has had a record.
    pub(super) fn keys<'a>(&'a self, cells: &'a dyn Cells) -> impl Iterator<Item = Value> + 'a {
        self.keys.iter(cells)
    }

    /// The number of keys in a map, or of records in a list, unless some are in doubt.
    pub(super) fn sure_size(&self, cells: &dyn Cells, is_map: bool) -> Option<usize> {
        let Census { sure, doubtful } = if is_map {
            self.census.get(cells, NO_KEY).unwrap_or_default()
        } else {
            let shelf = self.shelves.get(cells, NO_KEY).unwrap_or_default();
            Census { sure: shelf.end - shelf.first, doubtful: shelf.doubtful }
        };
        (doubtful == 0).then_some(sure)
    }

    /// Fails if a record that cannot be known, and that may have had `key`, came after the event `order`.
    pub(super) fn lost_since(
        &self,
        cells: &dyn Cells,
        key: &Value,
        order: u64,
        now: Option<Nanos>,
    ) -> Result<(), Doubt> {
        [key, NO_KEY]
            .iter()
            .try_for_each(|key| self.still_counts(self.lost.get(cells, key).filter(|lost| lost.order > order), now))
    }

    pub(super) fn lost_any(&self, cells: &dyn Cells, now: Option<Nanos>) -> Result<(), Doubt> {
        self.still_counts(self.last_lost.get(cells, NO_KEY), now)
    }

    fn has_expired(&self, mark: &Mark, now: Option<Nanos>) -> bool {
        self.expiry.as_ref().is_some_and(|expiry| expiry.window.has_expired(mark.time, now))
    }

    fn still_counts(&self, lost: Option<Mark>, now: Option<Nanos>) -> Result<(), Doubt> {
        lost.filter(|lost| !self.has_expired(lost, now)).and_then(|lost| lost.doubt).map_or(Ok(()), Err)
    }

    pub(super) fn note_return(&self, act: &Act<'_>, cells: &mut dyn Cells) {
        if self.reading > Reading::Never {
            self.returns.set(cells, &act.started.order.into(), 1);
        }
    }

    pub(super) fn has_returned(&self, cells: &dyn Cells, started: u64) -> bool {
        self.returns.get(cells, &started.into()).is_some()
    }
}
