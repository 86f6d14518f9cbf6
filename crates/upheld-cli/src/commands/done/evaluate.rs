use std::io::Write;
use std::path::PathBuf;

use upheld::done::{self, SigningKey};
use upheld::model::text::escaped;

use crate::commands::Failure;
use crate::flags::TextOrJson;
use crate::terminal::{self, Output};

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
    /// Keep the specification, the observation and the report in this folder, under their digests
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Sign the report that is kept with this private key
    #[arg(long, value_name = "KEY", requires = "out")]
    sign: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<u8, Failure> {
    let key = args.sign.as_ref().map(SigningKey::read).transpose().map_err(Failure::File)?;
    let specification = done::read_document(&args.specification).map_err(Failure::File)?;
    let observation = done::read_document(&args.observation).map_err(Failure::File)?;
    let report = done::evaluate(&specification, &observation);
    let store = |folder| done::store(folder, &specification, &observation, &report, key.as_ref());
    let stored = args.out.as_ref().map(store).transpose()?;

    let mut out = Output::open();
    match args.format {
        TextOrJson::Text => done::write_report(&report, Output::palette(), &mut out)?,
        TextOrJson::Json => writeln!(out, "{}", report.to_json())?,
    }
    out.flush()?;
    if let Some(path) = stored {
        terminal::tell(|_| format!("the report is in {}\n", escaped(&path.to_string_lossy())));
    }
    Ok(report.verdict.exit_code())
}
