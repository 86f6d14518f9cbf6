//! Open Agent Contracts documents.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use upheld::Palette;
use upheld::aoc::{DocumentFile, Syntax, Validation};

use crate::Error;

const TEXT_NAME: &str = "<document>";

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    Path(PathBuf),
    Text(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Normalize {
    document: Origin,
    to: Form,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Form {
    Json,
    Yaml,
}

#[derive(Serialize)]
struct Reply<'a> {
    #[serde(flatten)]
    validation: &'a Validation,
    text: String,
}

pub(crate) fn validate(origin: Origin) -> Result<String, Error> {
    let mut validation = match origin {
        Origin::Path(path) => Validation::of_paths(&[path]),
        Origin::Text(text) => DocumentFile::new(TEXT_NAME, text).into(),
    };
    if let Some(error) = validation.unreadable.drain(..).next() {
        return Err(error.into());
    }
    let text = crate::written(|out| Ok(validation.write_text(Palette::PLAIN, out)?))?;
    Ok(serde_json::to_string(&Reply { validation: &validation, text })?)
}

pub(crate) fn normalize(request: Normalize) -> Result<String, Error> {
    let file = match request.document {
        Origin::Path(path) => DocumentFile::read(&path)?,
        Origin::Text(text) => DocumentFile::new(TEXT_NAME, text),
    };
    let syntax = match request.to {
        Form::Json => Syntax::Json,
        Form::Yaml => Syntax::Yaml,
    };
    Ok(serde_json::to_string(&file.normalize(syntax)?)?)
}
