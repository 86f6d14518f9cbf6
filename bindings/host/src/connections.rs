//! The connections to ledgers, which guards share.

use std::cell::Cell;
use std::path::{self, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockWriteGuard};

use upheld::guard::ledger::Settings;
use upheld::guard::{GuardError, Ledger};

/// Read while a ledger is in use, and written across a fork.
static IN_USE: RwLock<()> = RwLock::new(());

thread_local!(static FORKING: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) });

pub(crate) struct Connection {
    pub(crate) ledger: Ledger,
    /// Absolute, since a relative path names another file once the process has changed its folder.
    place: Option<PathBuf>,
}

/// The connections of one contract.
#[derive(Default)]
pub(crate) struct Connections(Mutex<Vec<Arc<Connection>>>);

impl Connections {
    /// Lets go of any other that no guard uses.
    pub(crate) fn to(&self, location: &str) -> Result<Arc<Connection>, GuardError> {
        between_forks(|| {
            let place = path::absolute(location).ok();
            let is_wanted = |known: &Connection| place.is_some() && known.place == place;
            let mut own = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            own.retain(|known| Arc::strong_count(known) > 1 || is_wanted(known));
            if let Some(known) = own.iter().find(|known| is_wanted(known)) {
                return Ok(Arc::clone(known));
            }
            let fresh = Arc::new(Connection { ledger: Ledger::unconnected(location, Settings::default())?, place });
            own.push(Arc::clone(&fresh));
            Ok(fresh)
        })
    }
}

pub(crate) fn between_forks<T>(work: impl FnOnce() -> T) -> T {
    let _in_use = IN_USE.read();
    work()
}

/// Keeps every ledger idle until [`after_fork`]. A child would inherit the locks of a busy one, and no thread to free them.
pub fn before_fork() {
    FORKING.set(IN_USE.write().ok());
}

/// For the thread that called [`before_fork`], in both processes.
pub fn after_fork() {
    FORKING.set(None);
}
