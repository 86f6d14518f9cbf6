//! What the targets share.

use std::io;
use std::path::PathBuf;

use serde::de::IgnoredAny;
use upheld::model::text::is_unprintable;
use upheld::{Check, Format, Palette, Source, Verdict};

/// Fails if a terminal would act on any of it.
#[track_caller]
pub(crate) fn assert_printable(text: &str) {
    assert!(!text.contains(|character| character != '\n' && is_unprintable(character)), "unprintable: {text:?}");
}

#[track_caller]
pub(crate) fn assert_json(text: &str) {
    assert!(serde_json::from_str::<IgnoredAny>(text).is_ok(), "no JSON: {text:?}");
}

/// Whether it may hold one of the numbers that upheld reads and JSON lacks.
pub(crate) fn may_be_non_finite(text: &str) -> bool {
    text.contains("NaN") || text.contains("Infinity")
}

pub(crate) fn written<T>(write: impl FnOnce(&mut Vec<u8>) -> io::Result<T>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub(crate) fn source(bytes: impl Into<Vec<u8>>) -> [Source; 1] {
    [Source::Bytes { name: "t".into(), bytes: bytes.into() }]
}

pub(crate) fn scratch_file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = crate::FOLDER.join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Writes a report for people, and gives its verdict unless the check was refused.
pub(crate) fn report(check: Check<'_>, sources: &[Source]) -> Option<Verdict> {
    let mut out = Vec::new();
    let summary = check.write(sources, Format::Text(Palette::PLAIN), &mut out).ok()?;
    assert_printable(str::from_utf8(&out).unwrap());
    assert_printable(&summary.remarks.render(Palette::PLAIN));
    Some(summary.verdict())
}
