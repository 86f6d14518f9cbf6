//! Flags that several commands take.

use std::io::{IsTerminal, stderr};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser};
use upheld::model::text::without_password;
use upheld::{Contract, Input, InputFormat, Progress, Source};

use crate::commands::Failure;

pub(crate) const DEFAULT_CONTRACT: &str = "upheld.yaml";

#[derive(Default, clap::Args)]
pub(crate) struct ContractFlags {
    /// The contract file [default: upheld.yaml, unless -r is given]
    #[arg(short, long, value_name = "CONTRACT")]
    contract: Option<PathBuf>,
    /// A rule, such as 'forbidden_tools(["delete_account"])'. May be repeated, and adds to -c
    #[arg(short = 'r', long = "rule", value_name = "STATEMENT")]
    statements: Vec<String>,
}

#[derive(clap::Args)]
pub(crate) struct InputFlags {
    /// What makes one run: the traces that share a conversation id, one trace, or the traces in a file
    #[arg(long, value_enum, value_name = "UNIT", default_value_t)]
    group_by: GroupBy,
    /// Read every trace in this format, in place of recognising it
    #[arg(long, value_name = "FORMAT", value_parser = format_names())]
    input: Option<String>,
    /// Read this run alone, of a ledger
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum GroupBy {
    #[default]
    Conversation,
    Trace,
    File,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum TextOrJson {
    #[default]
    Text,
    Json,
}

impl ContractFlags {
    /// `file` stands in for `-c`, where a command takes the contract as an argument.
    pub(crate) fn load(&self, file: Option<&Path>) -> Result<Contract, Failure> {
        let default = Path::new(DEFAULT_CONTRACT);
        let builder = match file.or(self.contract.as_deref()) {
            Some(file) if file.exists() => Contract::builder().file(file),
            Some(file) => Contract::builder().file(&*without_password(&file.to_string_lossy())),
            None if !self.statements.is_empty() => Contract::builder(),
            None if default.exists() => Contract::builder().file(default),
            None => return Err(Failure::NoContract),
        };
        let statements = self.statements.iter().map(|text| without_password(text));
        Ok(statements.fold(builder, |builder, text| builder.statement(&text)).build()?)
    }
}

impl InputFlags {
    pub(crate) fn sources(&self, traces: &[PathBuf]) -> Vec<Source> {
        let one = |path: &PathBuf| match &self.run {
            Some(run) => Source::Ledger { location: path.to_string_lossy().into_owned(), run: Some(run.into()) },
            None => source(path),
        };
        traces.iter().map(one).collect()
    }

    /// `progress` is called only if standard error is a terminal.
    pub(crate) fn with<'a>(&self, progress: &'a (dyn Fn(Progress) + Sync)) -> Input<'a> {
        let group_by = match self.group_by {
            GroupBy::Conversation => upheld::GroupBy::Conversation,
            GroupBy::Trace => upheld::GroupBy::Trace,
            GroupBy::File => upheld::GroupBy::File,
        };
        let format = self.input.as_deref().and_then(InputFormat::named);
        Input { group_by, format, progress: stderr().is_terminal().then_some(progress) }
    }
}

fn format_names() -> PossibleValuesParser {
    PossibleValuesParser::new(InputFormat::all().map(|format| PossibleValue::new(format.name).help(format.title)))
}

pub(crate) fn source(path: &Path) -> Source {
    if path.as_os_str() == "-" { Source::Stdin } else { Source::Path(path.to_owned()) }
}
