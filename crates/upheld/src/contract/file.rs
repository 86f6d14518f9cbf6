//! A contract file's bytes, and its top-level keys.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::string::FromUtf8Error;

use upheld_model::json::{Cursor, JsonError};
use upheld_model::text::{safe, shown};
use upheld_model::yaml::Node;
use upheld_model::{Diagnostic, Text, Value, limits, yaml};
use upheld_read::utf8;
use upheld_rules::SECTIONS;

use super::{Place, Snapshot};

const VERSION_KEY: &str = "upheld";
const NAME_KEY: &str = "name";

pub(super) fn read(path: &Path, snapshot: &mut Snapshot) -> io::Result<Vec<u8>> {
    let bytes = snapshot.read_start(path)?;
    if bytes.len() > limits::CONTRACT_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// All of a file that is within the limit, or else one byte more than the limit.
pub(crate) fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    decoded(File::open(path)?, limits::CONTRACT_BYTES)
}

/// The stream as UTF-8, cut one byte past `limit`.
pub(crate) fn decoded(stream: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    utf8(stream).take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn not_utf8(error: &FromUtf8Error) -> Diagnostic {
    let at = error.utf8_error().valid_up_to();
    Diagnostic::new("encoding", at..at, "this is not UTF-8 text").with_help("save the file as UTF-8")
}

fn text(path: &Path, snapshot: &mut Snapshot) -> io::Result<String> {
    String::from_utf8(read(path, snapshot)?).map_err(io::Error::other)
}

/// A JSON or YAML file that a contract names. Several JSON values, such as the pages of a listing, make a list.
pub(super) fn document(path: &Path, snapshot: &mut Snapshot) -> Result<Value, String> {
    let name = safe(&path.to_string_lossy()).into_owned();
    parse(&name, &text(path, snapshot).map_err(|error| format!("{name}: {error}"))?)
}

/// The files that a contract loads.
pub(super) fn named(root: &Node) -> impl Iterator<Item = &Text> {
    let aoc = root.get(super::actions::KEY).map(|section| section.get("file").unwrap_or(section));
    let schema = root.get(super::done::KEY).and_then(|done| done.get("output")?.get("schema"));
    [root.get(super::tools::KEY), aoc, schema].into_iter().flatten().filter_map(|node| node.string().ok())
}

/// The text of such a file.
pub(crate) fn parse(name: &str, text: &str) -> Result<Value, String> {
    if let Ok(values) = json_values(text) {
        return Ok(values);
    }
    let root = yaml::parse(text).map_err(|error| format!("{name}:{}: {error}", Place::of(text, &error.span).line))?;
    Ok(root.to_value())
}

fn json_values(text: &str) -> Result<Value, JsonError> {
    let (mut cursor, mut values) = (Cursor::new(text), Vec::new());
    while !cursor.rest().trim_ascii_start().is_empty() {
        values.push(cursor.value()?);
    }
    Ok(<[Value; 1]>::try_from(values).map_or_else(Value::from, |[only]| only))
}

pub(super) fn too_large() -> io::Error {
    io::Error::other(format!("it is larger than {} MiB, the limit", limits::CONTRACT_BYTES >> 20))
}

/// Fails where nothing else in the document is worth a message: it is no map, or is of another version.
pub(super) fn check_version(root: &Node) -> Result<(), Diagnostic> {
    let example = "a contract starts with `upheld: 1`, and lists its rules under `rules:`";
    if root.entries().map_err(|wrong| wrong.with_help(example))?.is_empty() {
        return Err(Diagnostic::new("missing-key", 0..0, "the contract is empty").with_help(example));
    }
    match root.get(VERSION_KEY).map(|node| (node.to_value(), &node.span)) {
        Some((version, span)) if version.as_u64() != Some(1) => {
            let message = format!("unknown contract version {}", shown(&version));
            let quotes = if version.as_str().is_some() { ", without quotes" } else { "" };
            let help = format!("this program reads `upheld: 1`{quotes}");
            Err(Diagnostic::new("unknown-version", span.clone(), message).with_help(help))
        }
        _ => Ok(()),
    }
}

pub(super) fn keys() -> impl Iterator<Item = &'static str> {
    [
        VERSION_KEY,
        NAME_KEY,
        super::spans::KEY,
        super::tools::KEY,
        super::guarding::KEY,
        super::actions::KEY,
        super::done::KEY,
        super::done::CLASSES_KEY,
    ]
    .iter()
    .chain(SECTIONS)
    .copied()
}

/// The contract's name, and every problem of the top level.
pub(super) fn heading(root: &Node) -> (Option<Text>, Vec<Diagnostic>) {
    let entries = root.entries().unwrap_or_default().iter();
    let mut diagnostics: Vec<Diagnostic> = entries
        .filter(|entry| keys().all(|key| key != entry.key))
        .map(|entry| {
            Diagnostic::new("unknown-key", entry.key_span.clone(), format!("unknown key `{}`", safe(&entry.key)))
                .suggesting(&entry.key, keys())
        })
        .collect();
    diagnostics.extend(root.require(VERSION_KEY).err().map(|missing| missing.with_help("start with `upheld: 1`")));
    let name = root.get(NAME_KEY).and_then(|name| name.string().map_err(|wrong| diagnostics.push(wrong)).ok());
    (name.cloned(), diagnostics)
}
