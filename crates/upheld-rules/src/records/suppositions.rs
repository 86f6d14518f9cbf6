//! The ways in which the records in doubt may have turned out, tried one after another.

use std::sync::{Mutex, MutexGuard, PoisonError};

use upheld_model::limits;

use crate::choose::Doubt;

/// Only records that a condition reaches are supposed, so the ways form a tree, which is walked depth first.
#[derive(Default)]
pub(crate) struct Suppositions(Mutex<Walk>);

#[derive(Default)]
struct Walk {
    /// Whether the records of each event exist.
    path: Vec<(u64, bool)>,
    doubt: Option<Doubt>,
}

impl Suppositions {
    /// Whether the record from the event `order` exists in the way that is being tried.
    pub(super) fn exists(&self, order: u64, doubt: &Doubt) -> Result<bool, Doubt> {
        let mut walk = self.walk();
        if let Some((_, exists)) = walk.path.iter().find(|(supposed, _)| *supposed == order) {
            return Ok(*exists);
        }
        walk.doubt.get_or_insert_with(|| doubt.clone());
        if walk.path.len() >= limits::RECORDS_IN_DOUBT {
            return Err(doubt.clone());
        }
        walk.path.push((order, true));
        Ok(true)
    }

    /// Why the first record that was supposed is in doubt.
    pub(crate) fn doubt(&self) -> Option<Doubt> {
        self.walk().doubt.clone()
    }

    /// Moves to the next way, if there is one.
    pub(crate) fn advance(&self) -> bool {
        let path = &mut self.walk().path;
        while path.pop_if(|(_, exists)| !*exists).is_some() {}
        path.last_mut().is_some_and(|(_, exists)| std::mem::replace(exists, false))
    }

    fn walk(&self) -> MutexGuard<'_, Walk> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
