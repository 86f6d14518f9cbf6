use std::io::Write;
use std::path::PathBuf;

use upheld::Verdict;
use upheld::aoc::Validation;

use crate::commands::Failure;
use crate::flags::TextOrJson;
use crate::terminal::{self, Output};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A document in YAML or JSON, or a folder of them
    #[arg(value_name = "FILE|FOLDER", required = true)]
    paths: Vec<PathBuf>,
    /// How to write the report
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    let validation = Validation::of_paths(&args.paths);
    let mut out = Output::open();
    match args.format {
        TextOrJson::Text => validation.write_text(Output::palette(), &mut out)?,
        TextOrJson::Json => validation.write_json(&mut out)?,
    }
    out.flush()?;
    terminal::tell(|palette| validation.remarks(palette));
    Ok(validation.verdict())
}
