use std::io::Write;
use std::path::PathBuf;

use upheld::done::SigningKey;
use upheld::model::text::escaped;

use crate::commands::Failure;
use crate::terminal::Output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to write the private key. The public key goes to KEY.pub. Neither file may exist
    #[arg(default_value = "upheld.key")]
    key: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<u8, Failure> {
    let public = args.key.with_added_extension("pub");
    SigningKey::generate().and_then(|key| key.create(&args.key, &public)).map_err(Failure::File)?;
    let mut out = Output::open();
    writeln!(out, "{}  signs reports; keep it from the agent and from git", escaped(&args.key.to_string_lossy()))?;
    writeln!(out, "{}  verifies them", escaped(&public.to_string_lossy()))?;
    Ok(out.flush().map(|()| 0)?)
}
