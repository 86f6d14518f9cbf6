//! Documents on disk, each named by its digest.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use upheld_completion::canonical_document;
use upheld_model::limits;

use super::envelope::Envelope;
use super::{Report, SigningKey, sha256_hex};

pub(super) const SPECIFICATION: &str = ".specification.json";
pub(super) const OBSERVATION: &str = ".observation.json";
pub(super) const REPORT: &str = ".report.json";
/// Named by the digest of the report that it signs.
pub(super) const ENVELOPE: &str = ".dsse.json";

/// A file's text. Of one that is too large, only enough is read for the evaluator to refuse it.
pub fn read_document(path: &Path) -> io::Result<String> {
    let read = || {
        let bytes = crate::contract::file::decoded(File::open(path)?, limits::COMPLETION_BYTES)?;
        if bytes.len() > limits::COMPLETION_BYTES {
            // The cut may have split a character.
            return Ok(String::from_utf8_lossy(&bytes).into_owned());
        }
        String::from_utf8(bytes).map_err(io::Error::other)
    };
    read().map_err(about(path))
}

/// Keeps a report and the documents that it was made from, and signs it if there is a key. Gives the report's path.
pub fn store(
    folder: impl AsRef<Path>,
    specification: &str,
    observation: &str,
    report: &Report,
    key: Option<&SigningKey>,
) -> io::Result<PathBuf> {
    let folder = folder.as_ref();
    fs::create_dir_all(folder).map_err(about(folder))?;
    let documents = [
        (specification, &report.specification_sha256, SPECIFICATION),
        (observation, &report.observation_sha256, OBSERVATION),
    ];
    for (text, digest, ending) in documents {
        let Some(digest) = digest else { continue };
        let text = canonical_document(text);
        if sha256_hex(text.as_bytes()) != *digest {
            return Err(io::Error::other("the report was made from other documents"));
        }
        replace(&stored(folder, digest, ending), &text)?;
    }
    let (json, digest) = (report.to_json(), report.sha256());
    if let Some(key) = key {
        let path = stored(folder, &digest, ENVELOPE);
        let earlier = fs::read_to_string(&path).ok().and_then(|text| Envelope::parse(&text));
        let earlier = earlier.filter(|envelope| envelope.open().is_some_and(|(signed, _)| signed == json));
        let mut envelope = earlier.unwrap_or_else(|| Envelope::new(&json));
        envelope.sign(&json, key);
        replace(&path, &envelope.to_json())?;
    }
    // Last, so that whoever finds a report finds the rest.
    let path = stored(folder, &digest, REPORT);
    replace(&path, &json).map(|()| path)
}

pub(super) fn stored(folder: &Path, digest: &str, ending: &str) -> PathBuf {
    folder.join(format!("{digest}{ending}"))
}

/// Puts the path in an error's message.
pub(super) fn about(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

/// Replaces a JSON file in one step, through any link to it.
pub fn write_json(path: &Path, document: &upheld_model::Value) -> io::Result<()> {
    let text = serde_json::to_string_pretty(document)? + "\n";
    replace(&path.canonicalize().unwrap_or_else(|_| path.to_owned()), &text)
}

/// In one step, so that no file holds only a part of what its name promises.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Ok(old) = fs::metadata(path) {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(about(path))
}
