//! The commands on Open Agent Contracts documents.

mod normalize;
mod validate;

use upheld::Verdict;

use super::Failure;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check documents against v0.1.0 of the standard
    #[command(after_help = "Exits with 0 if there is no error, 1 if there is one, and 2 if a path cannot be read")]
    Validate(validate::Args),
    /// Print a document in its normal shape, as JSON or YAML
    Normalize(normalize::Args),
}

pub(crate) fn run(command: &Command) -> Result<Verdict, Failure> {
    match command {
        Command::Validate(args) => validate::run(args),
        Command::Normalize(args) => normalize::run(args),
    }
}
