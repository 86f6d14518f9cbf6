//! One line of JSON for each run, as the `runs` of the JSON report have it.

use std::io::{self, Write};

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
