use std::io::Write;
use std::path::PathBuf;

use upheld::{Contract, Verdict};

use super::Failure;
use crate::flags::{ContractFlags, TextOrJson};
use crate::terminal::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The contract file, as with -c
    #[arg(value_name = "CONTRACT", conflicts_with = "contract")]
    file: Option<PathBuf>,
    #[command(flatten)]
    rules: ContractFlags,
    /// How to list the rules. JSON adds their wire forms
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
    /// Print the JSON Schema of contract files, for editors
    #[arg(long, exclusive = true)]
    schema: bool,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    let mut out = Output::open();
    if args.schema {
        writeln!(out, "{:#}", Contract::json_schema())?;
        return Ok(out.flush().map(|()| Verdict::Passed)?);
    }
    let contract = args.rules.load(args.file.as_deref());
    match (&contract, args.format) {
        (Ok(contract), TextOrJson::Text) => contract.write_text(Output::palette(), &mut out)?,
        (Ok(contract), TextOrJson::Json) => contract.write_json(&mut out)?,
        (Err(Failure::Contract(error)), TextOrJson::Json) => error.write_json(&mut out)?,
        (Err(_), _) => {}
    }
    out.flush()?;
    contract.map(|_| Verdict::Passed)
}
