//! Oracles on one file: that it exists, that it is a deliverable, that it satisfies a schema.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use upheld_model::text::safe;
use upheld_model::{json, limits};
use upheld_rules::{Schema, Validity};

use super::{Digester, Finding};
use crate::contract::file::decoded;
use crate::done::plan::Predicate;

pub(crate) fn exists(file: &str, folder: &Path) -> Finding {
    match open(file, folder, Digester::of) {
        Ok(digest) => Finding::passed().on("file", digest.sha256(), file),
        Err(finding) => finding,
    }
}

/// Changes whenever the file is written, even with the same content.
pub(crate) fn stamp(file: &str, folder: &Path) -> Option<String> {
    let read = |opened: File| {
        let written = opened.metadata()?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(format!("{}@{}", Digester::of(opened)?.sha256(), written.as_nanos()))
    };
    open(file, folder, read).ok()
}

/// A deliverable that still has the [`stamp`] that it had before the task is no evidence of the task.
pub(crate) fn unless_stale(finding: Finding, file: &str, folder: &Path, before: Option<&String>) -> Finding {
    if finding.passed != Some(true) || before.is_none() || stamp(file, folder).as_ref() != before {
        return finding;
    }
    Finding::failed([format!("`{}` was there before the task began, and has not been written since", safe(file))])
}

/// Also gives the artifact as an observation lists it.
pub(crate) fn artifact(id: &str, file: &str, media_type: &str, folder: &Path) -> (Finding, Option<Value>) {
    match open(file, folder, Digester::of) {
        Ok(digest) if digest.bytes == 0 => (Finding::failed([format!("`{}` is empty", safe(file))]), None),
        Ok(digest) => {
            let observed =
                json!({"id": id, "media_type": media_type, "sha256": digest.sha256(), "bytes": digest.bytes});
            (Finding::passed().on("file", digest.sha256(), file), Some(observed))
        }
        Err(finding) => (finding, None),
    }
}

/// Also gives the output as an observation holds it.
pub(crate) fn output(predicate: &Predicate, file: &str, schema: &Schema, folder: &Path) -> (Finding, Option<Value>) {
    let whole = |opened: File| {
        let mut bytes = Vec::new();
        if opened.take(limits::DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes)? > limits::DOCUMENT_BYTES {
            return Err(io::Error::other(format!("it is larger than {} MiB, the limit", limits::DOCUMENT_BYTES >> 20)));
        }
        Ok(bytes)
    };
    let bytes = match open(file, folder, whole) {
        Ok(bytes) => bytes,
        Err(finding) => return (finding, None),
    };
    let text = decoded(bytes.as_slice(), limits::DOCUMENT_BYTES)
        .and_then(|text| String::from_utf8(text).map_err(io::Error::other));
    let value = text.map_err(|why| why.to_string()).and_then(|text| json::parse(&text).map_err(|why| why.to_string()));
    let (finding, layers): (_, &[&str]) = match value.map(|value| (has_non_finite(&value), schema.check(&value))) {
        Err(why) => (Finding::failed([format!("it is not JSON: {why}")]), &[]),
        Ok((true, _)) => (Finding::failed(["it is not JSON: it holds NaN or an infinity".into()]), &[]),
        Ok((_, Validity::Valid)) => (Finding::passed(), &["syntactic", "structural"]),
        Ok((_, Validity::Invalid(why))) => (Finding::failed([why]), &["syntactic"]),
        Ok((_, Validity::TooPrecise)) => {
            (Finding::unknown("a number has more digits than the schema's validator can compare"), &["syntactic"])
        }
    };
    let sha256 = upheld_completion::sha256_hex(&bytes);
    let observed = json!({"schema_id": predicate.schema_id(), "passed_validation": layers, "sha256": sha256, "bytes": bytes.len()});
    (finding.on("file", sha256, file), Some(observed))
}

/// The parser lets these stand, since Python writes them into traces.
fn has_non_finite(value: &upheld_model::Value) -> bool {
    match value {
        upheld_model::Value::List(items) => items.iter().any(has_non_finite),
        upheld_model::Value::Map(map) => map.iter().any(|(_, value)| has_non_finite(value)),
        scalar => *scalar == upheld_model::Value::NonFinite,
    }
}

fn open<T>(file: &str, folder: &Path, read: impl FnOnce(File) -> io::Result<T>) -> Result<T, Finding> {
    let (path, name) = (folder.join(file), safe(file));
    let unreadable = |why: io::Error| match why.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Finding::failed([format!("there is no `{name}`")]),
        _ => Finding::unknown(format!("cannot read `{name}`: {why}")),
    };
    if !fs::metadata(&path).map_err(unreadable)?.is_file() {
        return Err(Finding::failed([format!("`{name}` is not a regular file")]));
    }
    File::open(path).and_then(read).map_err(unreadable)
}
