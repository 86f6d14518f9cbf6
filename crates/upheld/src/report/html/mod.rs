//! The report as one offline page. The runs go in as JSON, and the page's script makes text nodes of them.

mod data;
mod quota;
mod values;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use upheld_model::{NameSet, Needs};

use crate::render::json::to_bytes;
use crate::{CheckedRun, Contract, Renderer, Summary};
use data::{RunRow, Totals};
use quota::Quota;
use values::Values;

pub(crate) struct Html<'a> {
    contract: &'a Contract,
    is_full: bool,
    values: Values<'a>,
    quota: Quota,
    /// The runs so far, with those that were left out.
    seen: usize,
    /// The runs that are embedded, as JSON with commas between.
    rows: Vec<u8>,
}

impl<'a> Html<'a> {
    pub(crate) fn new(contract: &'a Contract, is_full: bool) -> Self {
        let (values, quota) = (Values::new(contract, is_full), Quota::new(is_full));
        Self { contract, is_full, values, quota, seen: 0, rows: Vec::new() }
    }
}

impl<'a> Renderer<'a> for Html<'a> {
    type Prepared = Option<Box<CheckedRun<'a>>>;

    fn needs(&self) -> Needs {
        let tools = if self.is_full { NameSet::everything() } else { NameSet::default() };
        Needs { args: tools.clone(), results: tools, ..Needs::default() }
    }

    fn prepare(&self, run: CheckedRun<'a>) -> Self::Prepared {
        self.quota.has_room_for(&run).then(|| Box::new(run))
    }

    fn add(&mut self, run: Self::Prepared, _: &mut dyn Write) -> io::Result<()> {
        self.seen += 1;
        // The runs of one batch are all prepared before any of them takes its room.
        let Some(run) = run.filter(|run| self.quota.has_room_for(run)) else { return Ok(()) };
        let row = to_bytes(&RunRow::new(self.seen, &run, self.contract, &self.values))?;
        self.quota.take(&run, row.len());
        if !self.rows.is_empty() {
            self.rows.extend(b",\n");
        }
        self.rows.extend(row);
        Ok(())
    }

    fn finish(&mut self, summary: &Summary<'a>, out: &mut dyn Write) -> io::Result<()> {
        let page = page();
        let (before, after) = page.split_once("{{data}}").unwrap_or((&page, ""));
        write!(out, r#"{before}{{"totals":"#)?;
        write_inert(&to_bytes(&Totals::new(summary, self.contract, self.is_full))?, out)?;
        out.write_all(b",\"runs\":[\n")?;
        write_inert(&self.rows, out)?;
        write!(out, "]}}{after}")
    }
}

/// The page but for its data. Its policy lets this one style and this one script take effect, and nothing else.
fn page() -> String {
    let parts = [("style", include_str!("page.css")), ("script", include_str!("page.js"))];
    parts.into_iter().fold(include_str!("page.html").replace('\r', ""), |page, (name, text)| {
        // A browser drops the carriage returns of a Windows checkout before it takes the hash.
        let text = text.replace('\r', "");
        let hash = BASE64_STANDARD.encode(Sha256::digest(&text));
        page.replace(&format!("{{{{{name}-hash}}}}"), &hash).replace(&format!("{{{{{name}}}}}"), &text)
    })
}

/// Writes JSON with no `<`, the one character that could end a script element or change how it is parsed.
fn write_inert(json: &[u8], out: &mut dyn Write) -> io::Result<()> {
    out.write_all(str::from_utf8(json).map_err(io::Error::other)?.replace('<', "\\u003c").as_bytes())
}
