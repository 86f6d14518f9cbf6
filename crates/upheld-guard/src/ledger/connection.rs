//! A connection that outlives failures: of the database, of the network, and a fork.

use std::process;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError, Weak};
use std::time::Duration;

use super::place::Place;
use super::receipt::Head;
use super::sql::Sql;
use crate::GuardError;

/// Every ledger of this process. SQLite shares its locks among the connections to a file, so a child of a fork must
/// close all that it inherited before it opens one.
static LEDGERS: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// A connection to a ledger. Clones share it, and it is made again after a failure or a fork.
#[derive(Clone)]
pub struct Ledger(Arc<Shared>);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Whether to create the ledger if there is none.
    pub creates: bool,
    /// For a process that makes one decision and exits. It leaves SQLite's log to a later process to fold in.
    pub is_brief: bool,
    /// How long a call waits for another process before it is denied.
    pub patience: Duration,
}

struct Shared {
    place: Place,
    settings: Settings,
    has_connected: AtomicBool,
    /// The process whose connection it is.
    owner: AtomicU32,
    link: Mutex<Link>,
}

struct Link {
    sql: Option<Box<dyn Sql>>,
    /// The newest receipt that was written here. A ledger without it is another one, or has lost receipts.
    written: Option<Head>,
}

/// What a transaction gives, and the newest receipt that it wrote.
pub(super) type Written<T> = (T, Option<Head>);

impl Default for Settings {
    fn default() -> Self {
        let millis = std::env::var("UPHELD_LEDGER_WAIT_MS").ok().and_then(|millis| millis.parse::<u32>().ok());
        Self {
            creates: true,
            is_brief: false,
            patience: Duration::from_millis(millis.map_or(10_000, |millis| millis.max(1).into())),
        }
    }
}

impl Ledger {
    /// Opens a SQLite file or a PostgreSQL URL, and creates the ledger there if there is none.
    pub fn open(location: &str) -> Result<Self, GuardError> {
        Self::open_with(location, Settings::default())
    }

    pub fn open_with(location: &str, settings: Settings) -> Result<Self, GuardError> {
        Self::unconnected(location, settings).and_then(|ledger| ledger.connect().map(|()| ledger))
    }

    /// Like [`Ledger::open_with`], but it connects on first use.
    pub fn unconnected(location: &str, settings: Settings) -> Result<Self, GuardError> {
        let place = Place::parse(location)?;
        disown_inherited();
        let link = Mutex::new(Link { sql: None, written: None });
        let shared =
            Arc::new(Shared { place, settings, has_connected: false.into(), owner: process::id().into(), link });
        let mut ledgers = LEDGERS.lock().unwrap_or_else(PoisonError::into_inner);
        ledgers.retain(|ledger| ledger.strong_count() > 0);
        ledgers.push(Arc::downgrade(&shared));
        Ok(Self(shared))
    }

    /// Connects now, unless there is a connection.
    pub fn connect(&self) -> Result<(), GuardError> {
        let mut link = self.0.link()?;
        if !link.sql.as_ref().is_some_and(|sql| sql.is_in_place()) {
            link.sql = None;
            link.sql = Some(self.0.reconnect(link.written.as_ref())?);
        }
        Ok(())
    }

    /// Commits the transaction that `work` begins, unless it fails.
    ///
    /// If the connection turns out to be dead before the commit is sent, nothing was written, so the work is done again
    /// on a new one. A commit is never repeated: it may have taken effect.
    pub(super) fn commit<T>(
        &self,
        work: impl Fn(&mut dyn Sql) -> Result<Written<T>, GuardError>,
    ) -> Result<T, GuardError> {
        let mut link = self.0.link()?;
        loop {
            let kept = link.sql.take().filter(|sql| sql.is_in_place());
            let is_new = kept.is_none();
            let mut sql = kept.map_or_else(|| self.0.reconnect(link.written.as_ref()), Ok)?;
            match work(&mut *sql) {
                Ok((done, written)) => {
                    sql.batch("COMMIT").map_err(|error| GuardError::Ledger(format!("{error}{IN_DOUBT}")))?;
                    *link = Link { sql: Some(sql), written: written.or(link.written.take()) };
                    return Ok(done);
                }
                Err(error) => {
                    link.sql = sql.roll_back().is_ok().then_some(sql);
                    if is_new || link.sql.is_some() {
                        return Err(error);
                    }
                }
            }
        }
    }
}

const IN_DOUBT: &str = "; if the receipt was written even so, a call stays reserved until `upheld ledger release`";

impl Shared {
    fn link(&self) -> Result<MutexGuard<'_, Link>, GuardError> {
        if self.owner.load(Ordering::Acquire) != process::id() {
            disown_inherited();
        }
        if self.owner.load(Ordering::Acquire) != process::id() {
            return Err(GuardError::Ledger("this process was forked while another thread was using it".to_owned()));
        }
        Ok(self.link.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn reconnect(&self, written: Option<&Head>) -> Result<Box<dyn Sql>, GuardError> {
        // A ledger that vanishes must not come back empty, with all that it forbade allowed again.
        let creates = self.settings.creates && !self.has_connected.load(Ordering::Relaxed);
        let mut sql = self.place.connect(Settings { creates, ..self.settings })?;
        self.has_connected.store(true, Ordering::Relaxed);
        match written.map(|head| head.is_stored(&mut *sql)).transpose()? {
            Some(false) => {
                Err(GuardError::Ledger("it was replaced by one that lacks this guard's receipts".to_owned()))
            }
            _ => Ok(sql),
        }
    }

    /// Lets go of the connection if it is that of a parent process.
    fn disown(&self) {
        if self.owner.load(Ordering::Acquire) == process::id() {
            return;
        }
        let mut link = match self.link.try_lock() {
            Ok(link) => link,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            // The thread that holds it was left behind in the parent.
            Err(TryLockError::WouldBlock) => return,
        };
        link.sql.take().into_iter().for_each(Sql::abandon);
        self.owner.store(process::id(), Ordering::Release);
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.disown();
    }
}

fn disown_inherited() {
    let ledgers = LEDGERS.lock().unwrap_or_else(PoisonError::into_inner);
    ledgers.iter().filter_map(Weak::upgrade).for_each(|ledger| ledger.disown());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A real fork takes `unsafe`, so the ledger is told that its connection is another process's.
    #[test]
    fn an_inherited_connection_is_never_used_or_waited_for() {
        let folder = std::env::temp_dir().join(format!("upheld-fork-{}", process::id()));
        let ledger = Ledger::open(folder.join("ledger.db").to_str().unwrap()).unwrap();
        let mark = || ledger.commit(|sql| Ok((sql.batch("BEGIN; CREATE TEMP TABLE mark (a)")?, None)));
        assert!(mark().is_ok() && mark().is_err());

        let in_use = ledger.0.link().unwrap();
        ledger.0.owner.store(0, Ordering::Release);
        assert!(mark().unwrap_err().to_string().contains("forked"));
        drop(in_use);
        assert_eq!(mark(), Ok(()));
        drop(ledger);
        std::fs::remove_dir_all(folder).unwrap();
    }
}
