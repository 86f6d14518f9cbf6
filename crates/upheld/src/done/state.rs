//! What `begin` records for `check`, in a folder beside the contract.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use upheld_completion::sha256_hex;
use upheld_model::Text;

use super::oracles::Finding;
use super::oracles::tree::Snapshot;

pub const FOLDER: &str = ".upheld";

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct State {
    pub(crate) specification_sha256: String,
    /// Kept only to tell what has changed since.
    pub(crate) specification: serde_json::Value,
    pub(crate) preconditions: BTreeMap<Text, Finding>,
    pub(crate) baselines: BTreeMap<Text, Snapshot>,
    /// The stamps of the deliverables that were there already, by their files.
    pub(crate) leftovers: BTreeMap<Text, String>,
}

/// An id may be any text, so the file is named by its digest.
pub(crate) fn path(folder: &Path, task: Option<&str>) -> PathBuf {
    let suffix = task.map(|id| format!("-{}", sha256_hex(id.as_bytes()))).unwrap_or_default();
    folder.join(FOLDER).join(format!("task{suffix}.json"))
}

/// Makes the folder, and keeps it out of version control.
pub fn make_folder(folder: &Path) -> io::Result<()> {
    let ignore = folder.join(".gitignore");
    if ignore.exists() { Ok(()) } else { fs::create_dir_all(folder).and_then(|()| fs::write(ignore, "*\n")) }
}

impl State {
    pub(crate) fn read(path: &Path) -> io::Result<Option<Self>> {
        match fs::read(path) {
            Ok(bytes) => Ok(Some(serde_json::from_slice(&bytes)?)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A reader sees all of the state or none, and of two writers, one fails.
    pub(crate) fn write(&self, path: &Path) -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        make_folder(folder)?;
        let file = tempfile::NamedTempFile::new_in(folder)?;
        {
            let mut out = BufWriter::new(file.as_file());
            serde_json::to_writer(&mut out, self)?;
            out.flush()?;
        }
        file.as_file().sync_all()?;
        file.persist_noclobber(path)?;
        Ok(())
    }
}
