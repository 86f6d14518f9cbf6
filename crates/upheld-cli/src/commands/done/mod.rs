//! `upheld done`, whose commands have exit codes of their own.

mod evaluate;
mod keeping;
mod keygen;
mod task;
mod verify;

use keeping::Keeping;

use super::Failure;

const EXIT_CODES: &str = "\
Exit codes:
  0  complete
  1  incomplete
  2  an invalid specification, bad usage, or a file that could not be read
  4  an invalid observation";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Before the work: check the preconditions, and record the goal and the files that must not change
    #[command(after_help = task::BEGIN_EXIT_CODES)]
    Begin(task::BeginArgs),
    /// After the work: run the checks of the contract's `done` section, and say what is still missing
    #[command(after_help = EXIT_CODES)]
    Check(task::CheckArgs),
    /// Judge evidence that you gathered yourself, given as a specification and an observation
    #[command(after_help = EXIT_CODES)]
    Evaluate(evaluate::Args),
    /// Check that reports follow from their documents, and who signed them
    #[command(after_help = verify::EXIT_CODES)]
    Verify(verify::Args),
    /// Make a pair of keys for signing reports
    Keygen(keygen::Args),
}

/// Gives the exit code.
pub(crate) fn run(command: &Command) -> Result<u8, Failure> {
    match command {
        Command::Begin(args) => task::begin(args),
        Command::Check(args) => task::check(args),
        Command::Evaluate(args) => evaluate::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Keygen(args) => keygen::run(args),
    }
}
