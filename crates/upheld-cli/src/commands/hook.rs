//! `upheld hook` and `upheld hook install`.

use std::ffi::OsString;
use std::io::{IsTerminal, Write, stdin};

use super::Failure;
use crate::hook::{self, Flags, HostName};
use crate::terminal::Output;

pub(crate) const EXIT_CODES: &str = "\
Exit codes:
  0  the event was handled; an objection is on standard output
  1  a failure, at an event that must not be blocked
  2  a failure before a call, which blocks it";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: Flags,
    /// Whose event it is [default: recognised from the event]
    #[arg(long, value_enum)]
    host: Option<HostName>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write the hooks into the host's settings for the project in this folder
    Install {
        /// The coding agent
        #[arg(long, value_enum)]
        host: HostName,
        #[command(flatten)]
        flags: Flags,
    },
}

pub(crate) fn run(args: &Args) -> Result<u8, Failure> {
    let Some(Command::Install { host, flags }) = &args.command else { return Ok(hook::run(&args.flags, args.host)) };
    let mut out = Output::open();
    writeln!(out, "{}", hook::install::run(flags, *host)?)?;
    Ok(out.flush().map(|()| 0)?)
}

/// The exit code for bad flags that a host passed. clap's own would keep an agent from ever stopping.
pub(crate) fn misused(arguments: &[OsString], error: &clap::Error) -> Option<u8> {
    let is = |position: usize, word: &str| arguments.get(position).is_some_and(|argument| argument == word);
    let has_event = is(1, "hook") && !is(2, "install") && error.use_stderr() && !stdin().is_terminal();
    has_event.then(|| hook::misused(&error.to_string()))
}
