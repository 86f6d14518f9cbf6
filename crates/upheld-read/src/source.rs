//! Where bytes come from.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use upheld_model::Text;
use upheld_model::text::{counted, listed, safe};
use walkdir::WalkDir;

use crate::{ReadError, Reading};

/// The files that are read in a folder. A file that is named outright is read whatever its name.
const EXTENSIONS: [&str; 9] = ["json", "jsonl", "ndjson", "pb", "binpb", "otlp", "gz", "zst", "zstd"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A file, or a folder with everything below it that is not hidden.
    Path(PathBuf),
    Stdin,
    Bytes {
        name: Text,
        bytes: Vec<u8>,
    },
    /// A guard's ledger, as a SQLite file or a PostgreSQL URL: one run of it, or all. A `Path` to one means all.
    Ledger {
        location: String,
        run: Option<Text>,
    },
}

/// One stream of bytes.
pub(crate) struct File<'a> {
    pub(crate) name: Text,
    origin: Origin<'a>,
}

enum Origin<'a> {
    Path(PathBuf),
    Stdin,
    Bytes(&'a [u8]),
}

pub(crate) type Progress<'a> = &'a (dyn Fn(u64) + Sync);
pub(crate) type Stream<'a> = Box<dyn Read + Send + 'a>;

/// The size of the input, unless some of it is a stream.
pub fn total_bytes(sources: &[Source]) -> Option<u64> {
    let size = |file: &File<'_>| match &file.origin {
        Origin::Path(path) => fs::metadata(path).map_or(Some(0), |found| found.is_file().then_some(found.len())),
        Origin::Stdin => None,
        Origin::Bytes(bytes) => Some(bytes.len() as u64),
    };
    expand(sources, &mut Reading::default()).iter().map(size).sum()
}

/// Replaces each folder by its files, in the order of their names.
pub(crate) fn expand<'a>(sources: &'a [Source], reading: &mut Reading) -> Vec<File<'a>> {
    let mut files = Vec::new();
    for source in sources {
        match source {
            Source::Path(folder) if folder.is_dir() => files.extend(files_in(folder, reading)),
            Source::Path(path) => files.push(File::at(path.clone())),
            Source::Stdin => files.push(File { name: "<stdin>".into(), origin: Origin::Stdin }),
            Source::Bytes { name, bytes } => files.push(File::in_memory(name.clone(), bytes)),
            Source::Ledger { location, .. } => {
                reading.errors.push(ReadError::new(location, "a ledger is no trace file"))
            }
        }
    }
    files
}

/// The files below a folder that are not hidden, in the order of their names.
pub fn files_below(folder: &Path) -> impl Iterator<Item = Result<PathBuf, ReadError>> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())).filter_map(|entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        Err(error) => Some(Err(ReadError::new(&folder.to_string_lossy(), error))),
    })
}

fn files_in(folder: &Path, reading: &mut Reading) -> Vec<File<'static>> {
    let name = folder.to_string_lossy();
    let (mut files, mut others) = (Vec::new(), Vec::new());
    for path in files_below(folder) {
        match path {
            Ok(path) if has_extension(&path, &EXTENSIONS) => files.push(File::at(path)),
            Ok(path) => others.push(safe(&path.file_name().unwrap_or_default().to_string_lossy()).into_owned()),
            Err(error) => reading.errors.push(error),
        }
    }
    let wanted = format!(".{}", EXTENSIONS.join(", ."));
    if files.is_empty() {
        reading.errors.push(ReadError::new(&name, format!("the folder has no trace file ({wanted})")));
    } else if !others.is_empty() {
        let (count, names) = (counted(others.len(), "file"), listed(&others, ", "));
        reading.notes.push(format!("{name}: skipped {count} not named {wanted}: {names}"));
    }
    files
}

pub(crate) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// Whether a file is named with one of `extensions`, in any case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// The stream as UTF-8, whichever encoding its byte-order mark names.
pub fn utf8(stream: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream)
}

impl<'a> File<'a> {
    pub(crate) fn at(path: PathBuf) -> Self {
        Self { name: path.to_string_lossy().into(), origin: Origin::Path(path) }
    }

    pub(crate) fn in_memory(name: Text, bytes: &'a [u8]) -> Self {
        Self { name, origin: Origin::Bytes(bytes) }
    }

    /// The content, expanded if it is compressed, and as UTF-8 if a byte-order mark says that it is anything else.
    pub(crate) fn open(&self, progress: Progress<'a>) -> io::Result<Stream<'a>> {
        let stream: Stream<'a> = match &self.origin {
            Origin::Path(path) => Box::new(fs::File::open(path)?),
            Origin::Stdin => Box::new(io::stdin()),
            Origin::Bytes(bytes) => Box::new(*bytes),
        };
        let mut stream = Counted { stream, progress };
        let mut magic = Vec::new();
        stream.by_ref().take(4).read_to_end(&mut magic)?;
        let stream = io::Cursor::new(magic.clone()).chain(stream);
        let expanded: Stream<'a> = match magic.as_slice() {
            [0x1F, 0x8B, ..] => Box::new(flate2::read::MultiGzDecoder::new(stream)),
            // A frame, or a skippable frame.
            [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => Box::new(zstd::Decoder::new(stream)?),
            _ => Box::new(stream),
        };
        Ok(Box::new(utf8(expanded)))
    }
}

/// Reports bytes as they are stored, since that is what the total counts.
struct Counted<'a> {
    stream: Stream<'a>,
    progress: Progress<'a>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|count| (self.progress)(*count as u64))
    }
}
