use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::file;

/// All that a contract took from the machine that it was built on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    /// `None` until a relative path has needed it.
    working_folder: Option<PathBuf>,
    /// By absolute path.
    files: BTreeMap<PathBuf, String>,
}

impl Snapshot {
    pub(super) fn absolute(&mut self, path: &Path) -> io::Result<PathBuf> {
        if path.is_relative() && self.working_folder.is_none() {
            self.working_folder = Some(std::env::current_dir()?);
        }
        std::path::absolute(self.working_folder.clone().unwrap_or_default().join(path))
    }

    /// As [`file::read_start`], which it calls for a file that it does not hold yet.
    pub(super) fn read_start(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let absolute = self.absolute(path)?;
        if let Some(text) = self.files.get(&absolute) {
            return Ok(text.clone().into_bytes());
        }
        let bytes = file::read_start(path)?;
        // Any other bytes make the contract invalid.
        self.files.extend(str::from_utf8(&bytes).ok().map(|text| (absolute, text.to_owned())));
        Ok(bytes)
    }
}
