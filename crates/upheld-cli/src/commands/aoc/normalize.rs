use std::path::PathBuf;

use upheld::Verdict;
use upheld::aoc::{DocumentFile, Syntax};

use crate::commands::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A document in YAML or JSON
    file: PathBuf,
    /// The form to print
    #[arg(long, value_enum, default_value = "json")]
    to: Form,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Json,
    Yaml,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    let syntax = match args.to {
        Form::Json => Syntax::Json,
        Form::Yaml => Syntax::Yaml,
    };
    super::print(&DocumentFile::read(&args.file)?.normalize(syntax)?, &[])
}
