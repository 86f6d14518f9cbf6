//! A guard's ledger, for those who read it or answer its requests.

pub(crate) mod input;
mod json;
mod text;

use std::io::{self, Write};
use std::path::Path;

use upheld_guard::ledger::{InFlight, Verification, Waiting};
use upheld_model::Nanos;

use crate::Palette;

/// Where the ledger is if nobody says: at `UPHELD_LEDGER`, or else `.upheld/ledger.db` beside the contract.
pub fn default_location(contract: &Path) -> String {
    let named = std::env::var_os("UPHELD_LEDGER").filter(|location| !location.is_empty());
    let beside = || contract.with_file_name(crate::done::state::FOLDER).join("ledger.db").into_os_string();
    named.unwrap_or_else(beside).to_string_lossy().into_owned()
}

/// What was found in a ledger.
#[derive(Clone, Copy)]
pub enum Listing<'a> {
    Waiting(&'a [Waiting]),
    InFlight(&'a [InFlight]),
    Verification(&'a Verification),
}

impl Listing<'_> {
    pub fn write_text(self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        text::write(self, palette, out)
    }

    pub fn write_json(self, out: &mut dyn Write) -> io::Result<()> {
        json::write(self, out)
    }
}

/// RFC 3339, to the second.
fn timestamp(time: Nanos) -> String {
    chrono::DateTime::from_timestamp_nanos(time).to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}
