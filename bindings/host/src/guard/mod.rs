//! A guard that any thread may use. Its hot methods take values, and [`Guard::call`] has every operation as JSON.

mod wire;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use upheld::guard::{self, Action, CallId, Ending, GuardError, Mode, Options, Proposal};
use upheld::model::{Outcome, Payload, Text, Unreadable, Value, json};

use crate::connections::{Connection, between_forks};
use crate::{Contract, Error, ErrorKind};

/// A value of the caller's, or why it has no JSON.
pub type Converted = Result<Value, String>;

pub struct Guard {
    engine: Mutex<guard::Guard>,
    contract: Arc<upheld::Contract>,
    connection: Option<Arc<Connection>>,
    serial: u64,
    run: Text,
}

pub struct Decision {
    pub made: guard::Decision,
    /// Whether a rule or a ledger will read the call's result. If not, a binding may give `null` for it.
    pub wants_result: bool,
    guard: u64,
    run: Text,
}

/// What a guard needs of a decision to end its call.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Claim {
    guard: u64,
    call: Option<u64>,
    is_allowed: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    run: Text,
    ledger: Option<String>,
    mode: Option<String>,
    #[serde(default)]
    can_show: bool,
    approval_life: Option<f64>,
}

impl Guard {
    /// It does not wait for the ledger, which is connected to on first use.
    pub fn new(Contract(contract, connections, _): &Contract, request: &str) -> Result<Self, Error> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);

        let Settings { run, ledger, mode, can_show, approval_life } = crate::parse(request)?;
        let mode = match mode.as_deref() {
            None | Some("enforce") => Mode::Enforce,
            Some("observe") => Mode::Observe,
            Some(other) => return Err(misuse(format!("unknown mode `{other}`; expected `enforce` or `observe`"))),
        };
        let mut options = Options { mode, can_show, ..Options::new(run.clone()) };
        if let Some(seconds) = approval_life {
            let life = Duration::try_from_secs_f64(seconds).ok().filter(|life| !life.is_zero());
            options.approval_life = life.ok_or_else(|| misuse("an approval's life must be a positive time"))?;
        }
        let connection = ledger.map(|location| connections.to(&location)).transpose()?;
        let engine = contract.guard(options, connection.as_ref().map(|connection| connection.ledger.clone()))?;
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        Ok(Self { engine: Mutex::new(engine), contract: Arc::clone(contract), connection, serial, run })
    }

    /// Whether its methods may wait for a database.
    pub fn is_durable(&self) -> bool {
        self.connection.is_some()
    }

    #[inline]
    pub fn before(&self, tool: Text, args: Converted, agent: Option<Text>) -> Result<Decision, Error> {
        let args = args.map_or_else(unreadable, Payload::from_value);
        let wants_result = self.is_durable() || self.contract.reads_results_of(&tool);
        let proposal = Proposal { tool, args, agent, host_id: None, has_run: false };
        let made = self.with(|engine| Ok(engine.before(&proposal)))?;
        Ok(Decision { made, wants_result, guard: self.serial, run: self.run.clone() })
    }

    /// A result that has no JSON is recorded as unreadable.
    #[inline]
    pub fn after(&self, claim: Claim, value: Converted, has_failed: bool) -> Result<(), Error> {
        let Some(call) = self.call_of(claim)? else { return Ok(()) };
        let unread = |why| Ending { outcome: Outcome::Succeeded, result: unreadable(why), text: None };
        let mut ending = value.map_or_else(unread, Ending::succeeded);
        if has_failed {
            ending.outcome = Outcome::Failed;
        }
        self.with(|engine| engine.after(call, &ending))
    }

    pub fn cancel(&self, claim: Claim) -> Result<(), Error> {
        self.call_of(claim)?.map_or(Ok(()), |call| self.with(|engine| engine.cancel(call)))
    }

    /// `None` for a call that an observer allowed and could not record.
    #[inline]
    fn call_of(&self, claim: Claim) -> Result<Option<u64>, Error> {
        if claim.guard != self.serial {
            Err(misuse("the decision is another guard's"))
        } else if !claim.is_allowed {
            Err(misuse("the call was not allowed, so it has no end to record"))
        } else {
            Ok(claim.call)
        }
    }

    /// No code of the caller's runs under the lock, so it cannot deadlock with a lock of theirs.
    #[inline]
    fn with<T>(&self, work: impl FnOnce(&mut guard::Guard) -> Result<T, GuardError>) -> Result<T, Error> {
        let locked = || {
            let mut engine = self.engine.lock().map_err(|_| misuse("an internal error has spoilt this guard"))?;
            Ok(work(&mut engine)?)
        };
        if self.is_durable() { between_forks(locked) } else { locked() }
    }
}

impl Decision {
    pub fn claim(&self) -> Claim {
        Claim { guard: self.guard, call: self.made.call, is_allowed: self.made.is_allowed() }
    }

    /// The call's id, if it was recorded.
    pub fn id(&self) -> Option<String> {
        self.made.call.map(|call| CallId { run: self.run.clone(), call }.to_string())
    }

    /// The id that a person answers.
    pub fn request(&self) -> Option<String> {
        self.id().filter(|_| self.made.action == Action::Ask)
    }
}

/// Reads what a binding's converter wrote.
pub fn converted(json: &[u8]) -> Converted {
    json::parse_lenient(str::from_utf8(json).map_err(|error| error.to_string())?).map_err(|error| error.to_string())
}

fn unreadable(cause: String) -> Payload {
    Payload::Unreadable(Arc::new(Unreadable { cause, place: None }))
}

fn misuse(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Usage, message)
}
