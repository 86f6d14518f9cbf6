//! What a rule on two tools remembers of one of them.

use upheld_model::{Diagnostic, Value};

use crate::cells::{Cells, Mark, NO_KEY};
use crate::choose::{Answer, Doubt};
use crate::compile::Compiler;
use crate::key::KeyPaths;
use crate::sightings::Sightings;
use crate::window::Window;

/// An act's key, or why it cannot be told.
pub(super) type Key = Result<Value, Doubt>;

/// Events by key, and also all together, so that an act whose key is unknown can still be judged where no key
/// would change the verdict.
#[derive(Debug)]
pub(super) struct Precedents {
    all: Sightings,
    by_key: Option<Sightings>,
}

impl Precedents {
    /// Under the rule's `within`.
    pub(super) fn windowed(per: &KeyPaths, compiler: &mut Compiler<'_>) -> Result<Self, Diagnostic> {
        Ok(Self { all: compiler.sightings()?, by_key: (!per.is_empty()).then(|| compiler.sightings()).transpose()? })
    }

    pub(super) fn lasting(per: &KeyPaths, compiler: &mut Compiler<'_>) -> Self {
        Self { all: compiler.lasting_sightings(), by_key: (!per.is_empty()).then(|| compiler.lasting_sightings()) }
    }

    pub(super) fn window(&self) -> Option<&Window> {
        self.all.window()
    }

    pub(super) fn note(&self, cells: &mut dyn Cells, key: &Key, mark: Mark) {
        if let Some(by_key) = &self.by_key {
            by_key.note(cells, key, mark.clone());
        }
        self.all.note(cells, &Ok(Value::Null), mark);
    }

    /// The newest events that are for `key`, or may be.
    pub(super) fn newest<'a>(&'a self, cells: &'a dyn Cells, key: &'a Key) -> impl Iterator<Item = Mark> + 'a {
        self.sources(key).flat_map(|(sightings, key, doubt)| sightings.newest(cells, key).map(doubted(doubt)))
    }

    /// The newest event that surely is for `key`.
    pub(super) fn last(&self, cells: &dyn Cells, key: &Key) -> Option<Mark> {
        self.newest(cells, key).filter(|mark| mark.doubt.is_none()).max_by_key(|mark| mark.order)
    }

    /// Whether any of the newest events for `key` passes `test`.
    pub(super) fn any(&self, cells: &dyn Cells, key: &Key, test: impl Fn(&Mark) -> Answer) -> Answer {
        any_of(self.newest(cells, key), test)
    }

    /// The present place in the history of `key`, for [`Precedents::first_after`].
    pub(super) fn place(&self, cells: &dyn Cells, key: &Key) -> Vec<Vec<usize>> {
        self.sources(key).map(|(sightings, key, _)| sightings.place(cells, key)).collect()
    }

    /// The oldest events for `key` that came after `place`. They are kept only with a window.
    pub(super) fn first_after(&self, cells: &dyn Cells, key: &Key, place: &[Vec<usize>]) -> Vec<Mark> {
        let firsts = self
            .sources(key)
            .zip(place)
            .flat_map(|((sightings, key, doubt), place)| sightings.first_after(cells, key, place).map(doubted(doubt)));
        firsts.collect()
    }

    /// Where the events for `key` lie, and the doubt that falls on all of those found there.
    fn sources<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = (&'a Sightings, &'a Value, Option<&'a Doubt>)> {
        let sources = match (&self.by_key, key) {
            (Some(by_key), Ok(key)) if !key.is_null() => [Some((by_key, key, None)), None],
            (Some(by_key), Err(why)) => [Some((&self.all, NO_KEY, Some(why))), Some((by_key, NO_KEY, None))],
            _ => [Some((&self.all, NO_KEY, None)), None],
        };
        sources.into_iter().flatten()
    }
}

fn doubted(doubt: Option<&Doubt>) -> impl Fn(Mark) -> Mark {
    move |mark| Mark { doubt: doubt.cloned().or(mark.doubt), ..mark }
}

/// Whether any of `marks` both counts and passes `test`.
pub(super) fn any_of(marks: impl IntoIterator<Item = Mark>, test: impl Fn(&Mark) -> Answer) -> Answer {
    let passes = |mark: &Mark| mark.doubt.clone().map_or(Answer::Yes, Answer::Unknown).and(|| test(mark));
    marks.into_iter().fold(Answer::No, |answer, mark| answer.or(|| passes(&mark)))
}

/// Such as ` (call 3)`, or nothing for a message or a call that may be of another run.
pub(super) fn which(mark: &Mark) -> String {
    mark.position().map(|position| format!(" (call {position})")).unwrap_or_default()
}
