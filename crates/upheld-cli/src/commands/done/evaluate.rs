use std::io::Write;
use std::path::PathBuf;

use upheld::done;

use super::Keeping;
use crate::commands::Failure;
use crate::flags::TextOrJson;
use crate::terminal::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What must be true for the task to be done, as JSON
    #[arg(value_name = "SPEC")]
    specification: PathBuf,
    /// What the run showed, as JSON
    observation: PathBuf,
    /// How to write the report
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
    #[command(flatten)]
    keeping: Keeping,
}

pub(crate) fn run(args: &Args) -> Result<u8, Failure> {
    let key = args.keeping.key()?;
    let specification = done::read_document(&args.specification).map_err(Failure::File)?;
    let observation = done::read_document(&args.observation).map_err(Failure::File)?;
    let report = done::evaluate(&specification, &observation);

    args.keeping.keep(&specification, &observation, &report, key.as_ref())?;
    let mut out = Output::open();
    match args.format {
        TextOrJson::Text => done::write_report(&report, Output::palette(), &mut out)?,
        TextOrJson::Json => writeln!(out, "{}", report.to_json())?,
    }
    out.flush()?;
    Ok(report.verdict.exit_code())
}
