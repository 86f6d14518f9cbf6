use std::io;
use std::path::PathBuf;

use upheld::Verdict;
use upheld::model::text::safe;

use super::Failure;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The only folder that the server reads
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath, default_value = ".")]
    root: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<Verdict, Failure> {
    // Paths then stay as the client gave them, so no answer tells where the root is.
    std::env::set_current_dir(&args.root).map_err(|error| {
        Failure::File(io::Error::other(format!("cannot serve {}: {error}", safe(&args.root.to_string_lossy()))))
    })?;
    crate::mcp::serve().map_err(Failure::File)?;
    Ok(Verdict::Passed)
}
