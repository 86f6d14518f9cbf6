//! `upheld done begin` and `upheld done check`.

use std::io::Write;
use std::path::PathBuf;

use upheld::done::{Supplied, Task};
use upheld::{Contract, Remarks};

use super::Keeping;
use crate::commands::Failure;
use crate::flags::{ContractFlags, InputFlags, TextOrJson};
use crate::progress::Bar;
use crate::terminal::{self, Output};

pub(super) const BEGIN_EXIT_CODES: &str = "\
Exit codes:
  0  the task has begun
  1  a precondition does not hold
  2  bad usage, an invalid contract, or a task that had begun already";

#[derive(clap::Args)]
struct TaskFlags {
    /// The contract file [default: upheld.yaml]
    #[arg(short, long, value_name = "CONTRACT")]
    contract: Option<PathBuf>,
    /// A name that keeps this task apart from others under the same contract
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// How to write the checklist
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

#[derive(clap::Args)]
pub(crate) struct BeginArgs {
    #[command(flatten)]
    flags: TaskFlags,
    /// Discard what an earlier `begin` of this task recorded
    #[arg(long)]
    restart: bool,
}

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    #[command(flatten)]
    flags: TaskFlags,
    /// What the agent did: trace files, folders of them, ledgers, or - for standard input
    #[arg(long = "trace", value_name = "TRACE", num_args = 1..)]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    keeping: Keeping,
    #[command(flatten)]
    input: InputFlags,
}

impl TaskFlags {
    fn contract(&self) -> Result<Contract, Failure> {
        ContractFlags::default().load(self.contract.as_deref())
    }
}

pub(crate) fn begin(BeginArgs { flags, restart }: &BeginArgs) -> Result<u8, Failure> {
    let contract = flags.contract()?;
    let beginning = Task::new(&contract, flags.task.as_deref())?.begin(*restart, &Supplied::new())?;
    let mut out = Output::open();
    match flags.format {
        TextOrJson::Text => beginning.write_text(Output::palette(), &mut out)?,
        TextOrJson::Json => writeln!(out, "{}", beginning.to_json())?,
    }
    Ok(out.flush().map(|()| u8::from(!beginning.has_begun))?)
}

pub(crate) fn check(CheckArgs { flags, traces, keeping, input }: &CheckArgs) -> Result<u8, Failure> {
    let (contract, key) = (flags.contract()?, keeping.key()?);
    let bar = Bar::default();
    let progress = |progress| bar.show(progress);
    let task = Task::new(&contract, flags.task.as_deref())?;
    let completion = task.check(&input.sources(traces), input.with(&progress), &Supplied::new())?;
    keeping.keep(&completion.specification, &completion.observation, &completion.report, key.as_ref())?;
    let mut out = Output::open();
    match flags.format {
        TextOrJson::Text => completion.write_text(Output::palette(), &mut out)?,
        TextOrJson::Json => writeln!(out, "{}", completion.to_json())?,
    }
    out.flush()?;
    terminal::tell(|palette| Remarks { errors: Vec::new(), notes: completion.notes.clone() }.render(palette));
    Ok(completion.report.verdict.exit_code())
}
