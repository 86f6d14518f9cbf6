//! The formats that can be asked for by name.

use std::fmt;

use crate::{containers, transcripts};

/// A way to store spans or a transcript.
#[derive(Debug, PartialEq, Eq)]
pub struct InputFormat {
    /// As `--input` takes it.
    pub name: &'static str,
    pub title: &'static str,
}

impl InputFormat {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        containers::FORMATS.iter().chain(transcripts::FORMATS).copied()
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|format| format.name == name)
    }
}

impl fmt::Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.title)
    }
}

/// To follow "this is": what some input failed to be.
pub(crate) fn not_read(asked_for: Option<&InputFormat>) -> String {
    if let Some(format) = asked_for {
        return format!("not a trace in the format that was asked for: {format}");
    }
    let titles: Vec<_> = InputFormat::all().map(|format| format.title).collect();
    format!("not a trace in a format that upheld reads: {}; or gzip or zstd of any", titles.join(", "))
}
