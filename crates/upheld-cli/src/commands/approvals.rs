//! `upheld approvals`, the channel for answers that the agent must not be able to give.

use upheld::Verdict;
use upheld::guard::{Answer, CallId, ledger};
use upheld::ledger::Listing;
use upheld::model::text::escaped;

use super::Failure;
use super::ledger::{LedgerFlags, Person};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show each call that waits, who has approved it, and when it expires
    List(LedgerFlags),
    /// Let the agent make a call that waits, once
    Approve(AnswerArgs),
    /// Refuse a call that waits
    Refuse(AnswerArgs),
}

#[derive(clap::Args)]
pub(crate) struct AnswerArgs {
    /// The request, as `upheld approvals list` shows it
    #[arg(value_name = "RUN:NUMBER")]
    id: CallId,
    #[command(flatten)]
    person: Person,
    #[command(flatten)]
    flags: LedgerFlags,
}

pub(crate) fn run(command: &Command) -> Result<Verdict, Failure> {
    match command {
        Command::List(flags) => flags.print(Listing::Waiting(&flags.with(ledger::waiting)?)),
        Command::Approve(args) => answer(args, true),
        Command::Refuse(args) => answer(args, false),
    }
    .map(|()| Verdict::Passed)
}

fn answer(AnswerArgs { id, person, flags }: &AnswerArgs, approves: bool) -> Result<(), Failure> {
    let answer = Answer { approves, by: person.name().into(), out_of_band: true };
    match flags.change(|ledger| ledger.answer(id, &answer))? {
        Some(waiting) => flags.print(Listing::Waiting(&[waiting])),
        None => flags.confirm(&format!("Refused {}.", escaped(&id.to_string())), Listing::Waiting(&[])),
    }
}
