use std::io::Write;
use std::path::PathBuf;

use upheld::done::{self, PublicKey, Verdict, Verification};

use crate::commands::Failure;
use crate::terminal::Output;

pub(super) const EXIT_CODES: &str = "\
Exit codes:
  0  every report is verified, whatever its verdict
  1  a report is not verified or, with --complete, has another verdict
  2  bad usage, no report, or a key that could not be read";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder that --out wrote, one report, or the envelope of a signed one
    #[arg(value_name = "REPORT")]
    path: PathBuf,
    /// The public key that must have signed each report
    #[arg(long)]
    key: Option<PathBuf>,
    /// The specification that each report must be of. The default is the one that is kept beside it
    #[arg(long, value_name = "SPEC")]
    specification: Option<PathBuf>,
    /// The observation that each report must be of. The default is the one that is kept beside it
    #[arg(long)]
    observation: Option<PathBuf>,
    /// Also fail unless each verdict is `complete`
    #[arg(long)]
    complete: bool,
}

pub(crate) fn run(args: &Args) -> Result<u8, Failure> {
    let key = args.key.as_ref().map(PublicKey::read).transpose().map_err(Failure::File)?;
    let verification = Verification {
        key: key.as_ref(),
        specification: args.specification.as_deref(),
        observation: args.observation.as_deref(),
    };
    let (mut out, palette, mut failed) = (Output::open(), Output::palette(), false);
    for path in done::reports_in(&args.path).map_err(Failure::File)? {
        match verification.verify(&path) {
            Ok(verified) => {
                failed |= args.complete && verified.report.verdict != Verdict::Complete;
                writeln!(out, "{}", verified.render(&path, palette))?;
            }
            Err(error) => {
                failed = true;
                writeln!(out, "{}", error.render(&path, palette))?;
            }
        }
    }
    Ok(out.flush().map(|()| failed.into())?)
}
