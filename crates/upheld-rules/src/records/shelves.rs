//! How a resource's records lie in cells: a shelf for each key, oldest record first. A list is one shelf.

use upheld_model::Value;

use super::{Change, ChangeKind, Listener, Sign};
use crate::act::Act;
use crate::cells::{Cells, Entry, Log, NO_KEY, Slot, Slots};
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
}

/// The live records of one key are its entries from `first` up to `end`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shelf {
    first: usize,
    end: usize,
    /// How many of them may be no records, and why the newest of those may not.
    doubtful: usize,
    doubt: Option<Doubt>,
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
        Self { resource, keeps_newest, shared, shelves: slots.next(shared), entries: slots.next(shared), expiry }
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
                Some(_) => arrivals.push(cells, Entry { value: key.clone(), mark: entry.mark.clone() }),
                None => entry.mark.doubt = Some(UNTIMED.into()),
            }
        }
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
        self.shelves.set(cells, key, shelf);
        self.tell(act, ChangeKind::Counted { value: &entry.value, doubt, sign: Sign::Added }, cells, listener);
        self.tell(act, ChangeKind::Arrived { value: &entry.value, doubt }, cells, listener);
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
        let replaced = key.filter(|_| self.keeps_newest);
        if let Some(key) = replaced {
            self.remove(key, |_| true, act, cells, listener);
        }
        self.tell(act, ChangeKind::Lost { doubt, is_placed: replaced.is_some() }, cells, listener);
    }

    /// Removes the records that have left the window by the time of `act`.
    pub(super) fn expire(&self, act: &Act<'_>, cells: &mut dyn Cells, listener: &mut Listener<'_>) {
        let Some(Expiry { window, arrivals, expired }) = &self.expiry else { return };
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
            self.shelves.set(cells, key, shelf);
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
            shelf.first += 1;
        }
    }

    fn tell(&self, act: &Act<'_>, kind: ChangeKind<'_>, cells: &mut dyn Cells, listener: &mut Listener<'_>) {
        listener(&Change { resource: self.resource, act, kind }, cells);
    }
}
