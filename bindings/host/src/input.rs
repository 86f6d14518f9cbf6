//! The traces and the world that a request names.

use std::path::PathBuf;

use serde::Deserialize;
use upheld::model::{World, json};
use upheld::{Contract, GroupBy, InputFormat, Show, Source};

use crate::{Blobs, Error, ErrorKind};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Input {
    sources: Vec<Place>,
    group_by: Option<Grouping>,
    format: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Place {
    Path { path: PathBuf },
    Blob { blob: usize, name: String },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Grouping {
    Conversation,
    Trace,
    File,
}

impl From<Grouping> for GroupBy {
    fn from(grouping: Grouping) -> Self {
        match grouping {
            Grouping::Conversation => Self::Conversation,
            Grouping::Trace => Self::Trace,
            Grouping::File => Self::File,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WorldPlace {
    Source(String),
    Blob(usize),
}

impl Input {
    pub(crate) fn sources(&self, blobs: &mut Blobs) -> Vec<Source> {
        let source = |place: &Place| match place {
            Place::Path { path } => Source::Path(path.clone()),
            Place::Blob { blob, name } => Source::Bytes { name: name.into(), bytes: take(blobs, *blob) },
        };
        self.sources.iter().map(source).collect()
    }

    pub(crate) fn settings(&self) -> Result<upheld::Input<'static>, Error> {
        let group_by = self.group_by.map(GroupBy::from).unwrap_or_default();
        let named = |name: &String| {
            InputFormat::named(name).ok_or_else(|| {
                let known: Vec<&str> = InputFormat::all().map(|format| format.name).collect();
                Error::new(ErrorKind::Usage, format!("unknown format `{name}`; expected one of {}", known.join(", ")))
            })
        };
        Ok(upheld::Input { group_by, format: self.format.as_ref().map(named).transpose()?, progress: None })
    }
}

impl WorldPlace {
    pub(crate) fn read(&self, contract: &Contract, blobs: &mut Blobs) -> Result<(String, World), Error> {
        let unusable =
            |why: &dyn std::fmt::Display| Error::new(ErrorKind::Input, format!("cannot read the world: {why}"));
        match self {
            Self::Source(source) => Ok(upheld::read_world(source, contract)?),
            Self::Blob(blob) => {
                let text = String::from_utf8(take(blobs, *blob)).map_err(|error| unusable(&error))?;
                let value = json::parse_lenient(&text).map_err(|error| unusable(&error))?;
                Ok(("<world>".to_owned(), World::from_value(&value).map_err(|error| unusable(&error))?))
            }
        }
    }
}

fn take(blobs: &mut Blobs, position: usize) -> Vec<u8> {
    blobs.get_mut(position).map(std::mem::take).unwrap_or_default()
}

pub(crate) fn show(contract: Option<&Contract>, input: &Input, mut blobs: Blobs) -> Result<String, Error> {
    let show = Show { input: input.settings()?, contract };
    crate::written(|out| Ok(show.write_json(&input.sources(&mut blobs), out).map(drop)?))
}
