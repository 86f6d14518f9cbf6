//! Standard input, which ends at a line past the limit. The protocol's library would wait for the line's end.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf, Stdin};
use upheld::model::limits::MESSAGE_BYTES;

pub(super) struct Input {
    stdin: Stdin,
    line_bytes: usize,
    was_too_long: Arc<AtomicBool>,
}

impl Input {
    pub(super) fn new(was_too_long: Arc<AtomicBool>) -> Self {
        Self { stdin: tokio::io::stdin(), line_bytes: 0, was_too_long }
    }
}

impl AsyncRead for Input {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let before = out.filled().len();
        ready!(Pin::new(&mut self.stdin).poll_read(context, out))?;
        let new = out.filled().get(before..).unwrap_or_default();
        let mut lengths = new.split(|byte| *byte == b'\n').map(<[u8]>::len);
        let first = self.line_bytes + lengths.next().unwrap_or(0);
        self.line_bytes = lengths.next_back().unwrap_or(first);
        if first > MESSAGE_BYTES {
            self.was_too_long.store(true, Ordering::Relaxed);
            out.set_filled(before);
            return Poll::Ready(Err(io::ErrorKind::InvalidData.into()));
        }
        Poll::Ready(Ok(()))
    }
}
