//! Server-sent events.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use axum::body::{Body, HttpBody};
use tokio::sync::mpsc;

const MARK: &[u8] = "\u{feff}".as_bytes();

/// Cuts a stream into events, wherever its chunks end.
#[derive(Default)]
pub(crate) struct Splitter {
    line: Vec<u8>,
    event: Event,
    is_after_return: bool,
    has_begun: bool,
    /// Whether an event had an id, from which a client can resume.
    pub(super) has_ids: bool,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Event {
    /// Comments, and fields other than `data`.
    other_lines: Vec<u8>,
    pub(crate) data: Option<Vec<u8>>,
}

/// A body that is written while it is sent.
struct Streamed(mpsc::Receiver<Event>);

pub(super) fn stream() -> (mpsc::Sender<Event>, Body) {
    let (sender, receiver) = mpsc::channel(4);
    (sender, Body::new(Streamed(receiver)))
}

impl Splitter {
    /// The events that `chunk` completes.
    pub(crate) fn feed(&mut self, chunk: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let was_after_return = std::mem::replace(&mut self.is_after_return, piece.ends_with(b"\r"));
            match piece {
                b"\n" if was_after_return => {}
                [text @ .., b'\r' | b'\n'] => {
                    self.line.extend_from_slice(text);
                    events.extend(self.end_line());
                }
                _ => self.line.extend_from_slice(piece),
            }
        }
        events
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.line.len() + self.event.other_lines.len() + self.event.data.as_ref().map_or(0, Vec::len)
    }

    fn end_line(&mut self) -> Option<Event> {
        let whole = std::mem::take(&mut self.line);
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let line = whole.strip_prefix(MARK).filter(|_| is_first).unwrap_or(&whole);
        // A comment keeps the connection alive, and need not be followed by an empty line.
        let is_whole = line.is_empty() || line.starts_with(b":") && self.event == Event::default();
        match (line.strip_prefix(b"data:").or((line == b"data").then_some(b"")), &mut self.event.data) {
            (Some(value), data) => {
                data.iter_mut().for_each(|data| data.push(b'\n'));
                data.get_or_insert_default().extend_from_slice(value.strip_prefix(b" ").unwrap_or(value));
            }
            // A client drops a mark that starts its stream, and might then find data that we did not.
            _ if line.is_empty() || line.starts_with(MARK) => {}
            _ => {
                self.has_ids |= line.starts_with(b"id:");
                self.event.other_lines.extend_from_slice(line);
                self.event.other_lines.push(b'\n');
            }
        }
        is_whole.then(|| std::mem::take(&mut self.event))
    }
}

impl Event {
    pub(super) fn of(message: impl Into<Vec<u8>>) -> Self {
        Self { other_lines: b"event: message\n".to_vec(), data: Some(message.into()) }
    }

    pub(crate) fn written(self) -> Vec<u8> {
        let mut text = self.other_lines;
        for line in self.data.iter().flat_map(|data| data.split(|byte| matches!(byte, b'\r' | b'\n'))) {
            [b"data: ", line, b"\n"].iter().for_each(|part| text.extend_from_slice(part));
        }
        text.push(b'\n');
        text
    }
}

type NextFrame = <http_body_util::combinators::Frame<'static, Body> as Future>::Output;

impl HttpBody for Streamed {
    type Data = axum::body::Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<NextFrame> {
        let event = ready!(self.0.poll_recv(context));
        event.map_or(Poll::Ready(None), |event| Pin::new(&mut Body::from(event.written())).poll_frame(context))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_chunks_end() {
        let stream = "\u{feff}data: {\r\ndata:\"a\":1}\r\nid: 7\r\n\r\n: ping\nevent: message\rdata: 2\r\rdata: cut";
        for size in 1..stream.len() {
            let mut splitter = Splitter::default();
            let events = stream.as_bytes().chunks(size).flat_map(|chunk| splitter.feed(chunk));
            let written: Vec<u8> = events.flat_map(Event::written).collect();
            assert_eq!(written, b"id: 7\ndata: {\ndata: \"a\":1}\n\n: ping\n\nevent: message\ndata: 2\n\n");
            assert!(splitter.has_ids);
        }
    }

    #[test]
    fn a_client_finds_no_data_that_the_guard_did_not() {
        for (stream, data, written) in [
            ("data: 1\ndata\ndata: 2\n\n", Some("1\n\n2"), "data: 1\ndata: \ndata: 2\n\n"),
            ("\u{feff}\u{feff}data: 1\n\n", None, "\n"),
        ] {
            let event = Splitter::default().feed(stream.as_bytes()).remove(0);
            assert_eq!(event.data.as_deref(), data.map(str::as_bytes));
            assert_eq!(event.written(), written.as_bytes());
        }
    }
}
