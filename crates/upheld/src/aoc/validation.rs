//! Validation of files and folders.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use upheld_aoc::{Report, resembles_document};
use upheld_model::text::{counted, listed, safe};
use upheld_read::{ReadError, files_below, has_extension};

use super::DocumentFile;
use crate::Verdict;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// The reports on some documents.
#[derive(Debug, Default)]
pub struct Validation {
    pub documents: Vec<(DocumentFile, Report)>,
    /// Files that could not be opened, and folders without a document.
    pub unreadable: Vec<ReadError>,
    pub notes: Vec<String>,
}

enum Found {
    Document(DocumentFile, Report),
    Other(PathBuf),
}

impl From<DocumentFile> for Validation {
    fn from(file: DocumentFile) -> Self {
        let report = file.validate();
        Self { documents: vec![(file, report)], ..Self::default() }
    }
}

impl Validation {
    /// A file that is named outright is validated whatever it holds. In a folder, other YAML and JSON is only noted.
    pub fn of_paths(paths: &[PathBuf]) -> Self {
        let mut all = Self::default();
        for path in paths {
            if path.is_dir() {
                all.add_folder(path);
            } else {
                match DocumentFile::read(path) {
                    Ok(file) => all.documents.extend(Self::from(file).documents),
                    Err(error) => all.unreadable.push(error),
                }
            }
        }
        all
    }

    pub fn verdict(&self) -> Verdict {
        if !self.unreadable.is_empty() || self.documents.is_empty() {
            Verdict::Error
        } else if self.documents.iter().any(|(_, report)| !report.errors.is_empty()) {
            Verdict::Failed
        } else {
            Verdict::Passed
        }
    }

    fn add_folder(&mut self, folder: &Path) {
        let files =
            files_below(folder).filter(|path| path.as_ref().map_or(true, |path| has_extension(path, &EXTENSIONS)));
        let found: Vec<_> = files.collect::<Vec<_>>().into_par_iter().map(|path| examine(path?)).collect();
        let (name, before, mut others) = (folder.to_string_lossy(), self.documents.len(), Vec::new());
        for each in found {
            match each {
                Ok(Found::Document(file, report)) => self.documents.push((file, report)),
                Ok(Found::Other(path)) => {
                    others.push(safe(&path.strip_prefix(folder).unwrap_or(&path).to_string_lossy()).into_owned());
                }
                Err(error) => self.unreadable.push(error),
            }
        }
        if !others.is_empty() {
            let (count, names) = (counted(others.len(), "file"), listed(&others, ", "));
            self.notes.push(format!("{name}: skipped {count} of another kind: {names}"));
        }
        if self.documents.len() == before {
            let message = format!("the folder has no Open Agent Contracts document (.{})", EXTENSIONS.join(", ."));
            self.unreadable.push(ReadError::new(&name, message));
        }
    }
}

fn examine(path: PathBuf) -> Result<Found, ReadError> {
    let file = DocumentFile::read(&path)?;
    let report = file.validate();
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_named_so = stem == "aoc" || stem.ends_with(".aoc");
    let is_document = report.errors.is_empty() || is_named_so || resembles_document(&file.text);
    Ok(if is_document { Found::Document(file, report) } else { Found::Other(path) })
}
