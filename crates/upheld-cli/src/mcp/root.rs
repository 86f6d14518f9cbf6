//! Keeps reading inside the root. No link is followed, so no answer depends on what lies outside.

use std::fs::{self, FileType};
use std::path::{Component, Path, PathBuf};

use upheld::model::text::safe;
use upheld::{Contract, ContractBuilder, Source};

/// Reading a SQLite database that has one of these would write to it or beside it.
const SIDE_FILES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// A client's path, once it and all that a reader would find below it are plain files and folders in the root.
pub(super) fn inside(path: &str) -> Result<&str, String> {
    admit(Path::new(path)).map(|()| path)
}

pub(super) fn sources(path: Option<&str>) -> Result<Vec<Source>, String> {
    path.into_iter().map(|path| Ok(Source::Path(inside(path)?.into()))).collect()
}

/// A builder that has the contract at `path`, if there is one.
pub(super) fn contract(path: Option<&str>) -> Result<ContractBuilder, String> {
    let builder = Contract::builder().admitting(admit);
    Ok(match path {
        Some(path) => builder.file(inside(path)?),
        None => builder,
    })
}

fn admit(path: &Path) -> Result<(), String> {
    let text = path.to_string_lossy();
    let is_scheme = |word: &str| word.chars().all(|letter| letter.is_ascii_alphabetic());
    // It is not repeated, since it may hold a password.
    if text.contains("://") || text.split_once(':').is_some_and(|(start, _)| is_scheme(start)) {
        return Err("a URL is refused: give a path relative to the root".to_owned());
    }
    let is_downward = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if !is_downward || text.is_empty() || text == "-" {
        return Err(refused(path, "give a path relative to the root, without `..`"));
    }
    let mut reached = PathBuf::new();
    for part in path.components() {
        reached.push(part);
        let found = fs::symlink_metadata(&reached).map_err(|error| unreadable(&reached, &error))?;
        plain(&reached, found.file_type())?;
    }
    if reached.is_dir() {
        return below(reached);
    }
    let has = |ending| fs::symlink_metadata(format!("{}{ending}", reached.display())).is_ok();
    if SIDE_FILES.into_iter().any(has) {
        return Err(refused(path, "the database is in use, and reading it would write; give a `.backup` of it"));
    }
    Ok(())
}

fn below(folder: PathBuf) -> Result<(), String> {
    let mut folders = vec![folder];
    while let Some(folder) = folders.pop() {
        let failed = |error| unreadable(&folder, &error);
        for entry in fs::read_dir(&folder).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let kind = entry.file_type().map_err(failed)?;
            plain(&entry.path(), kind)?;
            // No reader enters a hidden folder.
            if kind.is_dir() && !entry.file_name().as_encoded_bytes().starts_with(b".") {
                folders.push(entry.path());
            }
        }
    }
    Ok(())
}

fn plain(path: &Path, kind: FileType) -> Result<(), String> {
    if kind.is_file() || kind.is_dir() {
        Ok(())
    } else {
        Err(refused(path, if kind.is_symlink() { "it is a symbolic link" } else { "it is no file or folder" }))
    }
}

fn refused(path: &Path, why: &str) -> String {
    format!("`{}` is refused: {why}", safe(&path.to_string_lossy()))
}

fn unreadable(path: &Path, error: &std::io::Error) -> String {
    format!("cannot read `{}`: {error}", safe(&path.to_string_lossy()))
}
