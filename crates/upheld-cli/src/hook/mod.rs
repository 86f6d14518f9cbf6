//! A contract held against a coding agent, one process for each of its host's events.
//!
//! A [`Host`] turns its own JSON into an [`Event`], and a [`Reply`] back. All that lies between knows no host.

mod event;
mod hosts;
pub(crate) mod install;
mod protected;
mod results;
mod session;
mod stop;

use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use upheld::done::{STATE_FOLDER, TaskError};
use upheld::guard::GuardError;
use upheld::model::{json, limits};
use upheld::{Palette, Verdict};

use event::{Event, Happening, Moment, Reply};
use hosts::Host;
pub(crate) use hosts::HostName;
use session::Session;

use crate::commands::Failure;
use crate::flags::DEFAULT_CONTRACT;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// The contract file
    #[arg(short, long, value_name = "CONTRACT", default_value = DEFAULT_CONTRACT)]
    contract: PathBuf,
    /// A SQLite file or a PostgreSQL URL [default: $UPHELD_LEDGER, or .upheld/ledger.db beside the contract]
    #[arg(long, value_name = "LEDGER", value_hint = clap::ValueHint::FilePath)]
    ledger: Option<String>,
    /// Record what would have been denied, and never stand in the way
    #[arg(long)]
    observe: bool,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum HookError {
    #[error("cannot read the event: {0}")]
    Event(String),
    #[error("{0}")]
    Refused(String),
    #[error("{}: {}", .0.display(), .1)]
    File(PathBuf, io::Error),
    #[error(transparent)]
    Guard(#[from] GuardError),
    #[error(transparent)]
    Task(#[from] TaskError),
}

/// Answers the event on standard input, and gives the exit code.
pub(crate) fn run(flags: &Flags, host: Option<HostName>) -> u8 {
    let (mut input, mut is_vital) = (Vec::new(), false);
    let answered = catch_unwind(AssertUnwindSafe(|| {
        read_input(&mut input)?;
        answer(flags, host, &input, &mut is_vital)
    }));
    match answered.unwrap_or_else(|_| Err(HookError::Refused("upheld has crashed".into()).into())) {
        Ok(()) => 0,
        Err(failure) => {
            fail(!flags.observe && (is_vital || hosts::may_precede_a_call(&input)), &failure.render(Palette::PLAIN))
        }
    }
}

/// For a command line that could not be parsed.
pub(crate) fn misused(why: &str) -> u8 {
    let mut input = Vec::new();
    let _ = read_input(&mut input);
    fail(hosts::may_precede_a_call(&input), why.trim_end())
}

fn read_input(input: &mut Vec<u8>) -> Result<(), HookError> {
    match io::stdin().take(limits::DOCUMENT_BYTES as u64 + 1).read_to_end(input) {
        Ok(length) if length <= limits::DOCUMENT_BYTES => Ok(()),
        Ok(_) => Err(HookError::Event(format!("it is larger than {} MiB, the limit", limits::DOCUMENT_BYTES >> 20))),
        Err(why) => Err(HookError::Event(why.to_string())),
    }
}

/// `None` for an event that is of no concern.
fn parse(input: &[u8], named: Option<HostName>) -> Result<Option<(&'static Host, Moment, Event)>, HookError> {
    let text = str::from_utf8(input).map_err(|_| HookError::Event("it is not UTF-8 text".into()))?;
    let raw = json::parse(text.trim_start_matches('\u{feff}')).map_err(|why| HookError::Event(why.to_string()))?;
    let Some(host) = Host::of(&raw, named) else { return Ok(None) };
    Ok(host.read(&raw, text.len())?.map(|(moment, event)| (host, moment, event)))
}

/// See [`crate::probes::hook_event`].
pub(crate) fn probe(input: &[u8]) -> (Result<bool, String>, bool) {
    let precedes_a_call = parse(input, None).map(|parsed| matches!(parsed, Some((_, Moment::Before, _))));
    (precedes_a_call.map_err(|error| error.to_string()), hosts::may_precede_a_call(input))
}

/// Sets `is_vital` for a prompt that rules read: were it lost, an earlier yes would stand for this no.
fn answer(flags: &Flags, named: Option<HostName>, input: &[u8], is_vital: &mut bool) -> Result<(), Failure> {
    let Some((host, moment, event)) = parse(input, named)? else { return Ok(()) };
    let contract = flags.load()?;
    *is_vital = matches!(&event.happening, Happening::Prompt(_))
        && contract.rules().iter().any(|rule| !rule.soft && rule.reads.user_messages);
    let reply = Session::open(flags, &contract, &event.session, Some(&event))?.hear(&event)?;
    if let Reply::Tell(text) = &reply {
        terminal::tell(|_| format!("{text}\n"));
    }
    // A denial that cannot be written must still block, so a closed pipe is a failure here.
    (host.write)(moment, &reply).map_or(Ok(()), |output| Ok(writeln!(io::stdout(), "{output}")?))
}

/// Every host blocks on exit code 2 and goes on after 1. At a stop, to block is to hold the agent for ever.
fn fail(blocks: bool, why: &str) -> u8 {
    let outcome = if blocks { "blocked this, as it could not judge it" } else { "could not handle this event" };
    terminal::tell(|_| format!("upheld {outcome}: {}\n", why.trim_start_matches("error: ")));
    if blocks { Verdict::Error.exit_code() } else { 1 }
}

impl Flags {
    fn load(&self) -> Result<upheld::Contract, Failure> {
        crate::flags::ContractFlags::default().load(Some(&self.contract))
    }

    fn own_folder(&self) -> PathBuf {
        self.contract.with_file_name(STATE_FOLDER)
    }
}

fn about(path: &Path) -> impl Fn(io::Error) -> HookError {
    move |why| HookError::File(path.to_owned(), why)
}
