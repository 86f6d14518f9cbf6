//! Standard output and standard error.

use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use anstream::{AutoStream, ColorChoice};
use clap::error::ContextValue;
use upheld::Palette;
use upheld::model::text::{escaped, is_unprintable, without_password};

/// Standard output, on which a closed pipe is no error: `upheld check … | head` still judges every run, and
/// exits with its verdict.
pub(crate) struct Output(AutoStream<StdoutLock<'static>>);

impl Output {
    pub(crate) fn open() -> BufWriter<Self> {
        // Plain text has no codes to strip, so the stream only has to translate them for old Windows consoles.
        BufWriter::with_capacity(64 << 10, Self(AutoStream::always(io::stdout().lock())))
    }

    pub(crate) fn palette() -> Palette {
        palette(AutoStream::choice(&io::stdout()))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush())
    }
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub(crate) fn tell(render: impl FnOnce(Palette) -> String) {
    let text = render(palette(AutoStream::choice(&io::stderr())));
    let _ = AutoStream::always(io::stderr()).write_all(text.as_bytes());
}

/// clap quotes a bad argument as it was typed, with any control characters or password.
pub(crate) fn with_safe_text(mut error: clap::Error) -> clap::Error {
    let is_unsafe = |tip: &str| tip.contains(is_unprintable) || without_password(tip) != tip;
    let quoted = error.context().filter_map(|(kind, value)| match value {
        ContextValue::String(text) => Some((kind, ContextValue::String(escaped(&without_password(text)).into_owned()))),
        ContextValue::StyledStrs(tips) if tips.iter().any(|tip| is_unsafe(&tip.to_string())) => {
            Some((kind, ContextValue::None))
        }
        _ => None,
    });
    for (kind, value) in quoted.collect::<Vec<_>>() {
        error.insert(kind, value);
    }
    error
}

fn palette(choice: ColorChoice) -> Palette {
    if choice == ColorChoice::Never { Palette::PLAIN } else { Palette::ANSI }
}

fn unless_closed(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}
