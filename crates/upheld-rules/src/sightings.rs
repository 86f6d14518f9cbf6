//! The history of chosen calls, by key: what every counting and ordering rule remembers.

use upheld_model::{Nanos, Value};

use crate::cells::{Cells, Mark, NO_KEY, Slot, Slots, Track};
use crate::choose::{Answer, Doubt};
use crate::window::{UNTIMED, Window};

/// Calls that surely count are kept apart from those that may. The key `null` stands for every key.
#[derive(Clone, Debug)]
pub(crate) struct Sightings {
    sure: Slot<Track>,
    doubtful: Slot<Track>,
    shared: bool,
    /// With a window, each sighting is kept too, at its ordinal in its track.
    window: Option<Window>,
}

/// The least and the most that a count may be.
pub(crate) struct Count {
    pub(crate) least: usize,
    pub(crate) most: usize,
    /// Why they differ.
    pub(crate) doubt: Option<Doubt>,
}

impl Sightings {
    pub(crate) fn new(slots: &mut Slots, shared: bool, window: Option<Window>) -> Self {
        Self { sure: slots.next(shared), doubtful: slots.next(shared), shared, window }
    }

    pub(crate) fn window(&self) -> Option<&Window> {
        self.window.as_ref()
    }

    /// Remembers an event, and gives the position of the one before it in its track.
    /// An event whose key cannot be told may count for any key.
    pub(crate) fn note(&self, cells: &mut dyn Cells, key: &Result<Value, Doubt>, mut mark: Mark) -> Option<usize> {
        let untimed = (self.window.is_some() && mark.time.is_none()).then(|| UNTIMED.into());
        mark.doubt = key.as_ref().err().cloned().or(mark.doubt).or(untimed);
        mark.call = mark.call.filter(|_| !self.shared);
        let key = key.as_ref().unwrap_or(NO_KEY);
        let slot = if mark.doubt.is_none() { &self.sure } else { &self.doubtful };
        let kept = self.window.is_some().then(|| Track { newest: mark.clone(), ..Track::default() });
        let (count, previous) = slot.update(cells, key, |track| {
            let previous = track.newest.position();
            track.count += 1;
            if mark.order >= track.newest.order {
                track.newest = mark;
            }
            (track.count, previous)
        });
        if let Some(kept) = kept {
            slot.set_at(cells, key, count, kept);
        }
        previous
    }

    /// How many events of `key` are in the window that ends `now`.
    pub(crate) fn count(&self, cells: &mut dyn Cells, key: &Value, now: Option<Nanos>) -> Count {
        let mut count = Count { least: 0, most: 0, doubt: None };
        for (slot, key) in self.tracks(key) {
            let Some(mut track) = slot.get(cells, key) else { continue };
            if let Some(window) = &self.window {
                let has_expired = |ordinal: &usize| {
                    slot.get_at(cells, key, *ordinal).is_some_and(|kept| window.has_expired(kept.newest.time, now))
                };
                track.expired += (track.expired + 1..=track.count).take_while(has_expired).count();
                slot.set(cells, key, track.clone());
            }
            let live = track.count - track.expired;
            count.most += live;
            match track.newest.doubt {
                None => count.least += live,
                doubt if live > 0 => count.doubt = doubt,
                _ => {}
            }
        }
        count
    }

    /// The newest event of `key` in each track.
    pub(crate) fn newest<'a>(&'a self, cells: &'a dyn Cells, key: &'a Value) -> impl Iterator<Item = Mark> + 'a {
        self.tracks(key).filter_map(|(slot, key)| Some(slot.get(cells, key)?.newest))
    }

    /// How many events each track of `key` has had so far.
    pub(crate) fn place(&self, cells: &dyn Cells, key: &Value) -> Vec<usize> {
        self.tracks(key).map(|(slot, key)| slot.get(cells, key).map_or(0, |track| track.count)).collect()
    }

    /// The event of each track that came next after `place`. Without a window, none was kept.
    pub(crate) fn first_after<'a>(
        &'a self,
        cells: &'a dyn Cells,
        key: &'a Value,
        place: &'a [usize],
    ) -> impl Iterator<Item = Mark> + 'a {
        self.tracks(key).zip(place).filter_map(|((slot, key), count)| Some(slot.get_at(cells, key, count + 1)?.newest))
    }

    /// Whether an event of `key` came before `now`, and inside the window.
    pub(crate) fn any_before(&self, cells: &dyn Cells, key: &Value, now: Option<Nanos>) -> Answer {
        self.newest(cells, key).fold(Answer::No, |answer, mark| answer.or(|| self.counts(&mark, mark.time, now)))
    }

    /// Whether `mark` counts, with the window between these two times.
    pub(crate) fn counts(&self, mark: &Mark, earlier: Option<Nanos>, later: Option<Nanos>) -> Answer {
        let sure = mark.doubt.clone().map_or(Answer::Yes, Answer::Unknown);
        sure.and(|| self.window.as_ref().map_or(Answer::Yes, |window| window.reaches(earlier, later)))
    }

    fn tracks<'a>(&'a self, key: &'a Value) -> impl Iterator<Item = (&'a Slot<Track>, &'a Value)> {
        let tracks = [(&self.sure, key), (&self.doubtful, key), (&self.sure, NO_KEY), (&self.doubtful, NO_KEY)];
        tracks.into_iter().take(if key.is_null() { 2 } else { 4 })
    }
}
