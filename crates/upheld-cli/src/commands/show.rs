use std::io::Write;
use std::path::PathBuf;

use upheld::{Contract, Show, Verdict};

use super::Failure;
use crate::flags::{InputFlags, TextOrJson};
use crate::progress::Bar;
use crate::terminal::{self, Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Trace files, folders of them, ledgers, or - for standard input
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
    /// A contract whose `spans`, `failed_when`, `refused_when` and `redact` apply
    #[arg(short, long, value_name = "CONTRACT")]
    contract: Option<PathBuf>,
    /// How to write the runs
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
    #[command(flatten)]
    input: InputFlags,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    let contract = args.contract.as_ref().map(Contract::load).transpose()?;
    let bar = Bar::default();
    let progress = |progress| bar.show(progress);
    let show = Show { input: args.input.with(&progress), contract: contract.as_ref() };
    let (sources, mut out) = (args.input.sources(&args.traces), Output::open());
    let shown = match args.format {
        TextOrJson::Text => show.write_text(&sources, Output::palette(), &mut out)?,
        TextOrJson::Json => show.write_json(&sources, &mut out)?,
    };
    out.flush()?;
    terminal::tell(|palette| shown.remarks.render(palette));
    Ok(shown.verdict())
}
