//! Worlds from files and folders.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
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
    let file = File::at(path.to_owned());
    let failure = |reason: &dyn std::fmt::Display| ReadError::new(&file.name, reason);
    let is_lines = has_extension(path, &LINES);
    let most = if is_lines { u64::MAX } else { DOCUMENT_BYTES as u64 };
    let mut bytes = Vec::new();
    let read = file.open(&|_| {}).and_then(|stream| stream.take(most.saturating_add(1)).read_to_end(&mut bytes));
    if read.map_err(|error| failure(&format!("cannot be read: {error}")))? as u64 > most {
        let limit = DOCUMENT_BYTES >> 20;
        return Err(failure(&format!("it is larger than {limit} MiB, the limit: use a folder of JSON Lines files")));
    }
    let text = str::from_utf8(&bytes)
        .map_err(|error| failure(&"this is not UTF-8 text").at(&bytes, error.valid_up_to(), 1))?;

    let parse_json = |text: &str, line| {
        json::parse_lenient(text).map_err(|error| failure(&error).at(text.as_bytes(), error.offset, line))
    };
    if is_lines {
        text.lines()
            .zip(1..)
            .filter(|(text, _)| !text.trim().is_empty())
            .map(|(text, line)| parse_json(text, line))
            .collect()
    } else if text.trim().is_empty() {
        Err(failure(&"it is empty"))
    } else if has_extension(path, &YAML) {
        yaml::parse(text).map(|root| root.to_value()).map_err(|error| failure(&error).at(&bytes, error.span.start, 1))
    } else {
        parse_json(text, 1)
    }
}
