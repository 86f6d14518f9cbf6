//! A resource as a condition reads it: in place, so that a look-up costs the same however many records there are.

use upheld_model::{Map, Nanos, Outcome, Value};

use super::{Resource, Suppositions, Take};
use crate::cells::{Cells, Entry, NO_KEY};
use crate::choose::Doubt;
use crate::condition::Records;

pub(crate) struct View<'a> {
    pub(crate) resource: &'a Resource,
    pub(crate) cells: &'a dyn Cells,
    pub(crate) now: Option<Nanos>,
    pub(crate) suppositions: &'a Suppositions,
}

impl View<'_> {
    /// The newest record of `key`.
    fn newest(&self, key: &Value) -> Result<Option<Value>, Doubt> {
        let shelves = &self.resource.shelves;
        let mut newest = None;
        for entry in shelves.live(self.cells, key, self.now).rev() {
            if self.exists(&entry)? {
                newest = Some(entry);
                break;
            }
        }
        shelves.lost_since(self.cells, key, newest.as_ref().map_or(0, |entry| entry.mark.order), self.now)?;
        newest.map(|entry| self.known(entry)).transpose()
    }

    /// Every record of `key`, oldest first.
    fn all(&self, key: &Value) -> Result<Vec<Value>, Doubt> {
        self.resource.shelves.lost_since(self.cells, key, 0, self.now)?;
        let mut records = Vec::new();
        for entry in self.resource.shelves.live(self.cells, key, self.now) {
            if self.exists(&entry)? {
                records.push(self.known(entry)?);
            }
        }
        Ok(records)
    }

    fn exists(&self, entry: &Entry) -> Result<bool, Doubt> {
        entry.mark.doubt.as_ref().map_or(Ok(true), |doubt| self.suppositions.exists(entry.mark.order, doubt))
    }

    /// What the agent could know of a record by now. That of a call holds its ending from the start.
    fn known(&self, Entry { value, mark }: Entry) -> Result<Value, Doubt> {
        if self.resource.take != Take::Call {
            return Ok(value);
        }
        let has_returned = self.resource.shelves.has_returned(self.cells, mark.order);
        let is_known = |(name, value): &&(_, Value)| match upheld_model::Text::as_str(name) {
            "result" => has_returned,
            "outcome" => {
                has_returned && ![Outcome::Returned, Outcome::Pending].map(|open| open.name().into()).contains(value)
            }
            _ => true,
        };
        match (&self.resource.part, value) {
            (None, Value::Map(call)) => Ok(call.iter().filter(is_known).cloned().collect::<Map>().into()),
            (Some(part), _)
                if !has_returned && ["result", "outcome"].iter().any(|late| part.as_str().starts_with(late)) =>
            {
                Err("a call whose result it reads had not returned".into())
            }
            (_, value) => Ok(value),
        }
    }
}

impl Records for View<'_> {
    fn is_map(&self) -> bool {
        self.resource.by.is_some()
    }

    fn len(&self) -> Result<usize, Doubt> {
        self.resource.shelves.lost_any(self.cells, self.now)?;
        self.resource.shelves.sure_size(self.cells, self.is_map()).map_or_else(|| Ok(self.entries()?.len()), Ok)
    }

    fn contains(&self, key: &Value) -> Result<bool, Doubt> {
        // A record that cannot be known does not take a key away.
        for entry in self.resource.shelves.live(self.cells, key, self.now).rev() {
            if self.exists(&entry)? {
                return Ok(true);
            }
        }
        self.resource.shelves.lost_since(self.cells, key, 0, self.now).map(|()| false)
    }

    fn get(&self, key: &Value) -> Result<Option<Value>, Doubt> {
        let shelves = &self.resource.shelves;
        if self.is_map() && key.is_null() {
            return Ok(None);
        } else if self.is_map() {
            return if shelves.keeps_newest() { self.newest(key) } else { Ok(Some(self.all(key)?.into())) };
        }
        let Some(index) = key.as_u64().and_then(|index| usize::try_from(index).ok()) else { return Ok(None) };
        shelves.lost_any(self.cells, self.now)?;
        if shelves.sure_size(self.cells, false).is_some() {
            return shelves.at(self.cells, index).map(|entry| self.known(entry)).transpose();
        }
        let mut seen = 0;
        for entry in shelves.live(self.cells, NO_KEY, self.now) {
            seen += usize::from(self.exists(&entry)?);
            if seen > index {
                return self.known(entry).map(Some);
            }
        }
        Ok(None)
    }

    fn entries(&self) -> Result<Vec<(Value, Value)>, Doubt> {
        self.resource.shelves.lost_any(self.cells, self.now)?;
        if !self.is_map() {
            return Ok((0_u64..).map(Value::from).zip(self.all(NO_KEY)?).collect());
        }
        let mut entries = Vec::new();
        for key in self.resource.shelves.keys(self.cells) {
            if self.contains(&key)? {
                entries.extend(self.get(&key)?.map(|record| (key, record)));
            }
        }
        Ok(entries)
    }
}
