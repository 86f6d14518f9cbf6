//! One line of JSON for each run, as the `runs` of the JSON report have it.

use std::io::{self, Write};

use serde::Serialize;

use crate::render::json;
use crate::{CheckedRun, Renderer};

pub(crate) struct JsonLines;

impl Renderer<'_> for JsonLines {
    type Prepared = io::Result<Vec<u8>>;

    fn prepare(&self, run: CheckedRun<'_>) -> Self::Prepared {
        json::to_bytes(&run)
    }

    fn add(&mut self, run: Self::Prepared, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&run?)?;
        out.write_all(b"\n")
    }
}

impl CheckedRun<'_> {
    /// Writes its line of [`Format::JsonLines`](crate::Format::JsonLines), with the fields of `more` added.
    pub fn write_line(&self, more: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Line<A, B> {
            #[serde(flatten)]
            run: A,
            #[serde(flatten)]
            more: B,
        }
        json::write_line(&Line { run: self, more }, out)
    }
}
