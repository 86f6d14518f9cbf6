//! The report for test runners, which need each run both as data and as text.

use std::io::{self, Write};

use serde::Serialize;
use upheld_rules::Status;

use super::json::totals;
use super::text::one;
use crate::render::json::{to_bytes, write_remarks};
use crate::{CheckedRun, Palette, Renderer, Summary};

pub(crate) struct Explained;

#[derive(Serialize)]
struct Row<'r, 'a> {
    #[serde(flatten)]
    run: &'r CheckedRun<'a>,
    text: &'r str,
}

impl Renderer<'_> for Explained {
    type Prepared = io::Result<Vec<u8>>;

    const SHOWS_CALLS: bool = true;

    fn prepare(&self, run: CheckedRun<'_>) -> Self::Prepared {
        if run.status() == Status::Pass {
            return to_bytes(&run);
        }
        let mut text = Vec::new();
        one::write(&run, Palette::PLAIN, &mut text)?;
        to_bytes(&Row { run: &run, text: String::from_utf8_lossy(&text).trim_end() })
    }

    fn add(&mut self, run: Self::Prepared, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&run?)?;
        out.write_all(b"\n")
    }

    fn finish(&mut self, summary: &Summary<'_>, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(br#"{"report_version":1"#)?;
        write_remarks(&totals(summary)?, &summary.remarks, "", out)
    }
}
