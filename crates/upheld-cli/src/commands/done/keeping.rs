//! `--out` and `--sign`.

use std::path::PathBuf;

use upheld::done::{self, Report, SigningKey};
use upheld::model::text::escaped;

use crate::commands::Failure;
use crate::terminal;

#[derive(clap::Args)]
pub(super) struct Keeping {
    /// Keep the specification, the observation and the report in this folder, under their digests
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    out: Option<PathBuf>,
    /// Sign the report that is kept with this private key
    #[arg(long, value_name = "KEY", requires = "out")]
    sign: Option<PathBuf>,
}

impl Keeping {
    pub(super) fn key(&self) -> Result<Option<SigningKey>, Failure> {
        self.sign.as_ref().map(SigningKey::read).transpose().map_err(Failure::File)
    }

    pub(super) fn keep(
        &self,
        specification: &str,
        observation: &str,
        report: &Report,
        key: Option<&SigningKey>,
    ) -> Result<(), Failure> {
        let Some(folder) = &self.out else { return Ok(()) };
        let path = done::store(folder, specification, observation, report, key)?;
        terminal::tell(|_| format!("the report is in {}\n", escaped(&path.to_string_lossy())));
        Ok(())
    }
}
