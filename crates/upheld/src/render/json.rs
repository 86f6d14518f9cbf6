//! Compact JSON that is also safe to print on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;
use upheld_model::Text;
use upheld_model::text::is_unprintable;

use crate::Remarks;

/// JSON asks for escapes only below U+0020, but terminals act on other characters too.
struct Printable;

impl Formatter for Printable {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().fold(0, u8::max) < 0x7f {
            return out.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|character| {
            if is_unprintable(character) {
                character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))
            } else {
                out.write_all(character.encode_utf8(&mut [0; 4]).as_bytes())
            }
        })
    }
}

pub(crate) fn to_bytes(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(1024);
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, Printable))?;
    Ok(bytes)
}

pub(crate) fn write_line(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&to_bytes(value)?)?;
    out.write_all(b"\n")
}

/// An object that is written as its runs arrive: `runs` with one to a line, then what only the end can tell.
#[derive(Default)]
pub(crate) struct RunsDocument {
    has_runs: bool,
}

#[derive(Serialize)]
struct InputError<'a> {
    source: &'a Text,
    line: Option<usize>,
    column: Option<usize>,
    message: &'a str,
}

impl RunsDocument {
    pub(crate) fn begin(out: &mut dyn Write) -> io::Result<()> {
        out.write_all(br#"{"report_version":1,"runs":["#)
    }

    pub(crate) fn add(&mut self, run: &[u8], out: &mut dyn Write) -> io::Result<()> {
        out.write_all(if std::mem::replace(&mut self.has_runs, true) { b",\n" } else { b"\n" })?;
        out.write_all(run)
    }

    /// Closes the document, with `members` (each already JSON) between the runs and the remarks.
    pub(crate) fn finish(members: &[(&str, Vec<u8>)], remarks: &Remarks, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(b"\n]")?;
        write_remarks(members, remarks, "\n", out)?;
        out.write_all(b"\n")
    }
}

/// Closes an object with `members` and the remarks, each after a `separator`.
pub(crate) fn write_remarks(
    members: &[(&str, Vec<u8>)],
    remarks: &Remarks,
    separator: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let errors = remarks.errors.iter().map(|error| InputError {
        source: &error.source,
        line: error.line,
        column: error.column,
        message: &error.message,
    });
    let remarks = [("errors", to_bytes(&errors.collect::<Vec<_>>())?), ("notes", to_bytes(&remarks.notes)?)];
    for (key, value) in members.iter().chain(&remarks) {
        write!(out, ",{separator}\"{key}\":")?;
        out.write_all(value)?;
    }
    out.write_all(b"}")
}
