//! Worlds from files and folders.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use upheld_model::limits::DOCUMENT_BYTES;
use upheld_model::{Value, World, json, yaml};

use crate::ReadError;
use crate::source::{File, has_extension, is_hidden};

const YAML: [&str; 2] = ["yaml", "yml"];
const LINES: [&str; 2] = ["jsonl", "ndjson"];

/// Reads a JSON or YAML file of resources, or a folder with a JSON, JSON Lines or YAML file for each. Of a
/// folder, it reads only the `wanted` resources.
pub fn read_world(source: &str, wanted: &BTreeSet<&str>) -> Result<World, ReadError> {
    let path = Path::new(source);
    let failure = |reason| ReadError::new(source, reason);
    let mut world = World::default();
    if path.is_dir() {
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<_> = entries.map_err(|error| failure(format!("cannot be read: {error}")))?;
        files.retain(|file| has_extension(file, &[&["json"][..], &YAML, &LINES].concat()));
        files.retain(|file| !file.file_name().is_some_and(is_hidden));
        files.sort();
        if files.is_empty() {
            return Err(failure("the folder has no JSON, JSON Lines or YAML file".to_owned()));
        }
        for file in &files {
            let name = resource_in(file);
            if wanted.contains(&*name) { add_resource(file, &mut world)? } else { world.skip(&name) }
        }
    } else if has_extension(path, &LINES) {
        add_resource(path, &mut world)?;
    } else {
        world = World::from_value(&read_value(path)?).map_err(failure)?;
    }
    Ok(world)
}

fn resource_in(file: &Path) -> Cow<'_, str> {
    file.file_stem().unwrap_or_default().to_string_lossy()
}

fn add_resource(file: &Path, world: &mut World) -> Result<(), ReadError> {
    world
        .insert(&resource_in(file), &read_value(file)?)
        .map_err(|reason| ReadError::new(&file.to_string_lossy(), reason))
}

fn read_value(path: &Path) -> Result<Value, ReadError> {
    const MOST: u64 = DOCUMENT_BYTES as u64;
    let file = File::at(path.to_owned());
    let failure = |reason: &dyn std::fmt::Display| ReadError::new(&file.name, reason);
    let unreadable = |error| failure(&format!("cannot be read: {error}"));
    let too_large = |rest| failure(&format!("it is larger than {} MiB, the limit{rest}", MOST >> 20));
    let parse_json = |text: &str, line| {
        json::parse_lenient(text).map_err(|error| failure(&error).at(text.as_bytes(), error.offset, line))
    };
    let (mut stream, mut bytes) = (BufReader::new(file.open(&|_| {}).map_err(unreadable)?), Vec::new());

    if has_extension(path, &LINES) {
        let mut records = Vec::new();
        for line in 1.. {
            bytes.clear();
            match stream.by_ref().take(MOST + 1).read_until(b'\n', &mut bytes).map_err(unreadable)? {
                0 => break,
                length if length > DOCUMENT_BYTES => return Err(ReadError { line: Some(line), ..too_large("") }),
                _ => {}
            }
            let text = as_text(&bytes, &file.name, line)?.trim_end_matches(['\r', '\n']);
            if !text.trim().is_empty() {
                records.push(parse_json(text, line)?);
            }
        }
        return Ok(records.into());
    }
    if stream.take(MOST + 1).read_to_end(&mut bytes).map_err(unreadable)? > DOCUMENT_BYTES {
        return Err(too_large(": use a folder of JSON Lines files"));
    }
    let text = as_text(&bytes, &file.name, 1)?;
    if text.trim().is_empty() {
        Err(failure(&"it is empty"))
    } else if has_extension(path, &YAML) {
        yaml::parse(text).map(|root| root.to_value()).map_err(|error| failure(&error).at(&bytes, error.span.start, 1))
    } else {
        parse_json(text, 1)
    }
}

fn as_text<'b>(bytes: &'b [u8], source: &str, line: usize) -> Result<&'b str, ReadError> {
    str::from_utf8(bytes)
        .map_err(|error| ReadError::new(source, "this is not UTF-8 text").at(bytes, error.valid_up_to(), line))
}
