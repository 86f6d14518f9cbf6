use std::path::PathBuf;

use clap::ValueEnum;
use upheld::{Check, Verdict};

use super::Failure;
use crate::flags::{ContractFlags, InputFlags};
use crate::progress::Bar;
use crate::terminal::{self, Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Trace files (OTLP/JSON or Attest trace JSON), folders of them, ledgers, or - for standard input
    #[arg(value_name = "TRACE", required_unless_present = "world")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    contract: ContractFlags,
    /// The system's real state, for the effect rules: a JSON, YAML or SQLite file, a folder, or a PostgreSQL URL
    #[arg(long, value_name = "SOURCE")]
    world: Option<String>,
    /// How to write the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// With --format html, include whole arguments and results, which may hold secrets
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Html,
    Json,
    Jsonl,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    if args.full && !matches!(args.format, Format::Html) {
        return Err(upheld::CheckError::Refused("--full is for --format html".into()).into());
    }
    let contract = args.contract.load(None)?;
    let world = args.world.as_deref().map(|source| upheld::read_world(source, &contract)).transpose()?;
    let bar = Bar::default();
    let progress = |progress| bar.show(progress);
    let mut check = Check::new(&contract).input(args.input.with(&progress));
    if let Some((name, world)) = &world {
        check = check.world(name, world);
    }
    let format = match args.format {
        Format::Text => upheld::Format::Text(Output::palette()),
        Format::Html => upheld::Format::Html { full: args.full },
        Format::Json => upheld::Format::Json,
        Format::Jsonl => upheld::Format::JsonLines,
    };
    let summary = check.write(&args.input.sources(&args.traces), format, &mut Output::open())?;
    terminal::tell(|palette| summary.remarks.render(palette));
    Ok(summary.verdict())
}
