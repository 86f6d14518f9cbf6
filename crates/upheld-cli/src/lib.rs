//! The `upheld` program. It parses flags and owns the terminal; the `upheld` crate does the rest.

mod commands;
mod flags;
mod hook;
mod mcp;
#[doc(hidden)]
pub mod probes;
mod progress;
mod proxy;
mod serving;
mod terminal;
mod tool_result;
mod watch;

use std::ffi::OsString;

use clap::{Parser, Subcommand};
use upheld::Verdict;

const EXIT_CODES: &str = "\
Exit codes of `check`, the first that applies:
  2  bad usage, an invalid contract, or input that could not be read
  1  a rule failed
  3  a rule could not be evaluated, or there was no run
  0  everything passed, or failed only softly";

const CHECK_EXAMPLES: &str = r#"Examples:
  upheld check -c upheld.yaml traces/
  upheld check -r 'tool_cardinality("issue_refund", per="order_id", at_most=1)' trace.json
  upheld check -r 'unique("refunds", by="order_id")' --world world.json"#;

/// Check what an AI agent did against a contract
#[derive(Parser)]
#[command(name = "upheld", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Hold recorded runs to a contract
    #[command(after_help = format!("{CHECK_EXAMPLES}\n\n{EXIT_CODES}"))]
    Check(commands::check::Args),
    /// Print the calls that were read from each run
    Show(commands::show::Args),
    /// Receive spans over OTLP, and hold each run to a contract once it has gone quiet
    Watch(commands::watch::Args),
    /// Propose a contract from recorded runs
    Draft(commands::draft::Args),
    /// Check a contract alone, and list its rules
    Lint(commands::lint::Args),
    /// Decide from evidence whether a task is done
    #[command(subcommand)]
    Done(commands::done::Command),
    /// Answer the calls that a guard holds for approval
    #[command(subcommand)]
    Approvals(commands::approvals::Command),
    /// Verify a guard's ledger, or free a call in it
    #[command(subcommand)]
    Ledger(commands::ledger::Command),
    /// Hold a coding agent to a contract: answer one hook event on standard input
    #[command(after_help = commands::hook::EXIT_CODES)]
    Hook(commands::hook::Args),
    /// Stand between an MCP client and its server, and deny the calls that would break a contract
    Proxy(commands::proxy::Args),
    /// Serve tools for writing contracts to an MCP client, on standard input and output
    Mcp(commands::mcp::Args),
    /// Work with Open Agent Contracts documents
    #[command(subcommand)]
    Aoc(commands::aoc::Command),
    /// Print the script that completes commands, flags and paths in a shell
    Completions(commands::completions::Args),
}

/// Runs the program, and gives its exit code. The first argument is its name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    let cli = match Cli::try_parse_from(&arguments).map_err(terminal::with_safe_text) {
        Ok(cli) => cli,
        Err(error) => return commands::hook::misused(&arguments, &error).unwrap_or_else(|| error.exit()),
    };
    let outcome = match cli.command {
        Command::Check(args) => commands::check::run(&args).map(Verdict::exit_code),
        Command::Show(args) => commands::show::run(&args).map(Verdict::exit_code),
        Command::Watch(args) => commands::watch::run(&args).map(|()| 0),
        Command::Draft(args) => commands::draft::run(&args).map(Verdict::exit_code),
        Command::Completions(args) => commands::completions::run(&args).map(Verdict::exit_code),
        Command::Lint(args) => commands::lint::run(&args).map(Verdict::exit_code),
        Command::Hook(args) => commands::hook::run(&args),
        Command::Done(command) => commands::done::run(&command),
        Command::Approvals(command) => commands::approvals::run(&command).map(Verdict::exit_code),
        Command::Ledger(command) => commands::ledger::run(&command).map(Verdict::exit_code),
        Command::Proxy(args) => commands::proxy::run(&args),
        Command::Mcp(args) => commands::mcp::run(&args).map(Verdict::exit_code),
        Command::Aoc(command) => commands::aoc::run(&command).map(Verdict::exit_code),
    };
    outcome.unwrap_or_else(|failure| {
        terminal::tell(|palette| failure.render(palette) + "\n");
        Verdict::Error.exit_code()
    })
}
