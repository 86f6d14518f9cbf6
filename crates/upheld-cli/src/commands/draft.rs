use std::io::Write;
use std::path::PathBuf;

use upheld::{Drafter, Verdict};

use super::Failure;
use crate::flags::{InputFlags, source};
use crate::progress::Bar;
use crate::terminal::{self, Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Trace files of mostly good runs, folders of them, ledgers, or - for standard input
    #[arg(value_name = "TRACE", required_unless_present = "world")]
    traces: Vec<PathBuf>,
    /// A trace of an incident, which the contract should fail. May be repeated
    #[arg(long, value_name = "TRACE")]
    expect_fail: Vec<PathBuf>,
    /// The system's real state, to draft effect rules from: a JSON, YAML or SQLite file, a folder, or a PostgreSQL URL
    #[arg(long, value_name = "SOURCE", value_hint = clap::ValueHint::AnyPath)]
    world: Option<String>,
    #[command(flatten)]
    input: InputFlags,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    let world = args.world.as_deref().map(upheld::read_whole_world).transpose()?;
    let bar = Bar::default();
    let progress = |progress| bar.show(progress);
    let incidents: Vec<_> = args.expect_fail.iter().map(|path| source(path)).collect();
    let drafter = Drafter { input: args.input.with(&progress), incidents: &incidents, world: world.as_ref() };
    let draft = drafter.draft(&args.input.sources(&args.traces));
    if !draft.rules.is_empty() {
        let mut out = Output::open();
        out.write_all(draft.to_yaml().as_bytes())?;
        out.flush()?;
    }
    terminal::tell(|palette| draft.remarks.render(palette));
    Ok(draft.verdict())
}
