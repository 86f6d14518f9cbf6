//! The commands on Open Agent Contracts documents.

mod export;
mod import;
mod normalize;
mod validate;

use std::io::Write;

use upheld::Verdict;

use super::Failure;
use crate::terminal::{self, Output};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check documents against v0.1.0 of the standard
    #[command(after_help = "Exits with 0 if there is no error, 1 if there is one, and 2 if a path cannot be read")]
    Validate(validate::Args),
    /// Print a document in its normal shape, as JSON or YAML
    Normalize(normalize::Args),
    /// Print a document as MCP tools, OpenAPI, an A2A card, llms.txt or a skill, and say what is lost
    Export(export::Args),
    /// Draft a document from a list of tools or an OpenAPI description
    Import(import::Args),
}

pub(crate) fn run(command: &Command) -> Result<Verdict, Failure> {
    let result = match command {
        Command::Validate(args) => validate::run(args),
        Command::Normalize(args) => normalize::run(args),
        Command::Export(args) => export::run(args),
        Command::Import(args) => import::run(args),
    };
    match result {
        // The document is what these commands judge, so a fault in it is their verdict.
        Err(refusal @ (Failure::Contract(_) | Failure::Export(_))) => {
            terminal::tell(|palette| refusal.render(palette) + "\n");
            Ok(Verdict::Failed)
        }
        other => other,
    }
}

/// Writes a result to standard output, and the notes on it to standard error.
fn print(text: &str, notes: &[String]) -> Result<Verdict, Failure> {
    let mut out = Output::open();
    out.write_all(text.as_bytes())?;
    out.flush()?;
    terminal::tell(|_| notes.iter().map(|note| format!("note: {note}\n")).collect());
    Ok(Verdict::Passed)
}
