use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use upheld::{Baseline, Check, Github, Verdict};

use super::Failure;
use crate::flags::{ContractFlags, InputFlags};
use crate::progress::Bar;
use crate::terminal::{self, Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Trace files, folders of them, ledgers, or - for standard input
    #[arg(value_name = "TRACE", required_unless_present = "world")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    contract: ContractFlags,
    /// The system's real state, for the effect rules: a JSON, YAML or SQLite file, a folder, or a PostgreSQL URL
    #[arg(long, value_name = "SOURCE", value_hint = clap::ValueHint::AnyPath)]
    world: Option<String>,
    /// An earlier report in json or jsonl. Only results that it lacks decide the exit code
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,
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
    Junit,
    Sarif,
    /// Annotations for GitHub Actions, and a summary in the file that GITHUB_STEP_SUMMARY names
    Github,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    if args.full && !matches!(args.format, Format::Html) {
        return Err(upheld::CheckError::Refused("--full is for --format html".into()).into());
    }
    let contract = args.contract.load(None)?;
    let world = args.world.as_deref().map(|source| upheld::read_world(source, &contract)).transpose()?;
    let baseline = args.baseline.as_deref().map(Baseline::read).transpose()?;
    let bar = Bar::default();
    let progress = |progress| bar.show(progress);
    let mut check = Check::new(&contract).input(args.input.with(&progress));
    if let Some((name, world)) = &world {
        check = check.world(name, world);
    }
    let check = baseline.iter().fold(check, Check::baseline);
    let (sources, out) = (args.input.sources(&args.traces), &mut Output::open());
    let summary = match args.format {
        Format::Text => check.write(&sources, upheld::Format::Text(Output::palette()), out)?,
        Format::Html => check.write(&sources, upheld::Format::Html { full: args.full }, out)?,
        Format::Json => check.write(&sources, upheld::Format::Json, out)?,
        Format::Jsonl => check.write(&sources, upheld::Format::JsonLines, out)?,
        Format::Junit => check.write(&sources, upheld::Format::Junit, out)?,
        Format::Sarif => check.write(&sources, upheld::Format::Sarif, out)?,
        Format::Github => {
            let mut github = Github::default();
            let summary = check.render(&sources, &mut github, out)?;
            add_step_summary(github.summary()).map(|()| summary)?
        }
    };
    terminal::tell(|palette| summary.remarks.render(palette));
    Ok(summary.verdict())
}

fn add_step_summary(markdown: &str) -> io::Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    File::options().create(true).append(true).open(path)?.write_all(markdown.as_bytes())
}
