//! The memory that requests and open traces share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[derive(Debug)]
pub(super) struct Budget {
    pub(super) limit: usize,
    used: AtomicUsize,
}

/// Some bytes of a budget, which are given back when it is dropped.
#[derive(Debug)]
pub(super) struct Share {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    pub(super) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0) })
    }

    pub(super) fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub(super) fn share(self: &Arc<Self>) -> Share {
        Share { budget: Arc::clone(self), bytes: 0 }
    }
}

impl Share {
    /// Whether there was room for `more`.
    #[must_use]
    pub(super) fn grow(&mut self, more: usize) -> bool {
        let Budget { limit, used } = &*self.budget;
        let has_room = used.fetch_add(more, Relaxed).saturating_add(more) <= *limit;
        if has_room {
            self.bytes += more;
        } else {
            used.fetch_sub(more, Relaxed);
        }
        has_room
    }

    /// For memory that is already in use, so that refusing it would free nothing.
    pub(super) fn set(&mut self, bytes: usize) {
        match bytes.checked_sub(self.bytes) {
            Some(more) => self.budget.used.fetch_add(more, Relaxed),
            None => self.budget.used.fetch_sub(self.bytes - bytes, Relaxed),
        };
        self.bytes = bytes;
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}
