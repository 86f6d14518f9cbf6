//! `upheld ledger`, and the flags that it shares with `upheld approvals`.

use std::io::Write;
use std::path::{Path, PathBuf};

use upheld::Verdict;
use upheld::guard::ledger::{self, HeadDigest, InFlight, Settings};
use upheld::guard::{CallId, GuardError, Ledger};
use upheld::ledger::{Listing, default_location};
use upheld::model::text::escaped;

use super::Failure;
use crate::flags::{DEFAULT_CONTRACT, TextOrJson};
use crate::terminal::Output;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Find edited, reordered and missing receipts, and print a head to keep elsewhere
    #[command(after_help = "Exits with 0 if the ledger is intact, 1 if it is not, and 2 if it cannot be read")]
    Verify {
        /// A head that an earlier `verify` printed. The ledger may only have grown since
        #[arg(long, value_name = "COUNT:SHA256")]
        head: Option<HeadDigest>,
        #[command(flatten)]
        flags: LedgerFlags,
    },
    /// Free a call in flight that certainly never ran. With no id, list the calls in flight
    Release {
        /// The call, as this command lists it
        #[arg(value_name = "RUN:NUMBER")]
        id: Option<CallId>,
        #[command(flatten)]
        person: Person,
        #[command(flatten)]
        flags: LedgerFlags,
    },
}

#[derive(clap::Args)]
pub(crate) struct LedgerFlags {
    /// A SQLite file or a PostgreSQL URL [default: $UPHELD_LEDGER, or .upheld/ledger.db beside the contract]
    #[arg(long, value_name = "LEDGER", value_hint = clap::ValueHint::FilePath)]
    ledger: Option<String>,
    /// The contract whose ledger is meant. It is not read [default: upheld.yaml]
    #[arg(short, long, value_name = "CONTRACT")]
    contract: Option<PathBuf>,
    /// How to write the output
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

#[derive(clap::Args)]
pub(crate) struct Person {
    /// The name that the receipt records [default: the user of the operating system]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

pub(crate) fn run(command: &Command) -> Result<Verdict, Failure> {
    match command {
        Command::Verify { head, flags } => {
            let found = flags.with(|location| ledger::verify(location, head.as_ref()))?;
            flags.print(Listing::Verification(&found))?;
            return Ok(if found.faults.is_empty() { Verdict::Passed } else { Verdict::Failed });
        }
        Command::Release { id: None, flags, .. } => flags.print(Listing::InFlight(&flags.with(ledger::in_flight)?))?,
        Command::Release { id: Some(id), person, flags } => {
            let call = flags.change(|ledger| ledger.release(id, &person.name()))?;
            let done = format!("Released {}, a call of {}.", escaped(&id.to_string()), escaped(&call.tool));
            flags.confirm(&done, Listing::InFlight(&[InFlight { id: id.clone(), call }]))?;
        }
    }
    Ok(Verdict::Passed)
}

impl LedgerFlags {
    /// Gives `work` the ledger's location, and names the ledger in its failure.
    pub(super) fn with<T>(&self, work: impl FnOnce(&str) -> Result<T, GuardError>) -> Result<T, Failure> {
        let contract = self.contract.as_deref().unwrap_or(Path::new(DEFAULT_CONTRACT));
        let location = self.ledger.clone().unwrap_or_else(|| default_location(contract));
        work(&location).map_err(|error| Failure::InLedger { name: ledger::name_of(&location), error })
    }

    pub(super) fn change<T>(&self, work: impl FnOnce(&Ledger) -> Result<T, GuardError>) -> Result<T, Failure> {
        self.with(|location| work(&Ledger::open_with(location, Settings { creates: false, ..Settings::default() })?))
    }

    pub(super) fn print(&self, listing: Listing<'_>) -> Result<(), Failure> {
        let mut out = Output::open();
        match self.format {
            TextOrJson::Text => listing.write_text(Output::palette(), &mut out)?,
            TextOrJson::Json => listing.write_json(&mut out)?,
        }
        Ok(out.flush()?)
    }

    /// Prints a sentence, or as JSON `listing`.
    pub(super) fn confirm(&self, sentence: &str, listing: Listing<'_>) -> Result<(), Failure> {
        if matches!(self.format, TextOrJson::Json) {
            return self.print(listing);
        }
        let mut out = Output::open();
        Ok(writeln!(out, "{sentence}").and_then(|()| out.flush())?)
    }
}

impl Person {
    /// Empty if the system has no name for the user, which the ledger refuses.
    pub(super) fn name(&self) -> String {
        self.by.clone().or_else(|| whoami::username().ok()).unwrap_or_default()
    }
}
