//! A request's message, within its limit and the memory budget. A gRPC library's decoder would allocate outside
//! the budget, so both protocols share this.

use std::io::Read;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use flate2::bufread::MultiGzDecoder;
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::{Refusal, Wire};
use crate::watch::budget::Share;

pub(super) const TIME_TO_SEND: Duration = Duration::from_secs(30);
const TIME_TO_DISCARD: Duration = Duration::from_millis(500);
/// Whether it is compressed, and its length in four bytes.
const GRPC_PREFIX: usize = 5;
const SMALLEST_BUFFER: usize = 16 << 10;

/// Bytes that are paid for as they come, so that a slow client holds little more than it has sent.
pub(in crate::watch) struct Buffer {
    bytes: Vec<u8>,
    start: usize,
    limit: usize,
    share: Share,
}

impl Buffer {
    pub(super) fn new(limit: usize, share: Share) -> Self {
        Self { bytes: Vec::new(), start: 0, limit, share }
    }

    pub(in crate::watch) fn message(&self) -> &[u8] {
        self.bytes.get(self.start..).unwrap_or_default()
    }

    pub(super) async fn receive(mut self, body: &mut Body) -> Result<Self, Refusal> {
        let declared = body.size_hint().exact().map(|length| usize::try_from(length).unwrap_or(usize::MAX));
        if declared.is_some_and(|length| length > self.limit) {
            return Err(Refusal::TooLarge(self.limit));
        }
        let frames = async {
            while let Some(frame) = body.frame().await {
                if let Ok(data) = frame.map_err(|_| Refusal::Unfinished)?.into_data() {
                    self.extend(&data, declared.unwrap_or(self.limit))?;
                }
            }
            Ok(self)
        };
        timeout(TIME_TO_SEND, frames).await.unwrap_or(Err(Refusal::Unfinished))
    }

    /// Takes off gRPC's frame, and decompresses.
    pub(super) fn unwrapped(mut self, wire: Wire, mut is_gzip: bool, share: Share) -> Result<Self, Refusal> {
        if wire == Wire::Grpc {
            let bad = |why: &str| Refusal::BadData(why.to_owned());
            let framed = self.bytes.split_first_chunk::<GRPC_PREFIX>();
            let whole = framed.filter(|([_, length @ ..], rest)| u32::from_be_bytes(*length) as usize == rest.len());
            is_gzip = match whole.ok_or_else(|| bad("the body is not one whole gRPC message"))? {
                ([0, ..], _) => false,
                ([1, ..], _) if is_gzip => true,
                _ => return Err(bad("the gRPC message is marked as compressed, but `grpc-encoding` is not gzip")),
            };
            self.start = GRPC_PREFIX;
        }
        if !is_gzip || self.message().is_empty() {
            return Ok(self);
        }
        let (mut decoder, mut plain) = (MultiGzDecoder::new(self.message()), Self::new(self.limit, share));
        let mut chunk = [0; 64 << 10];
        loop {
            match decoder.read(&mut chunk).map_err(|error| Refusal::BadData(format!("invalid gzip: {error}")))? {
                0 => return Ok(plain),
                length => plain.extend(chunk.get(..length).unwrap_or_default(), self.limit)?,
            }
        }
    }

    fn extend(&mut self, more: &[u8], at_most: usize) -> Result<(), Refusal> {
        let needed = self.bytes.len() + more.len();
        if needed > self.limit {
            return Err(Refusal::TooLarge(self.limit));
        }
        if needed > self.bytes.capacity() {
            let capacity = (2 * needed).max(SMALLEST_BUFFER).min(at_most).max(needed);
            if !self.share.grow(capacity - self.bytes.capacity()) {
                return Err(Refusal::Overloaded);
            }
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        self.bytes.extend_from_slice(more);
        Ok(())
    }
}

/// A client that is cut off while it writes never reads the answer, and so cannot tell whether to retry.
pub(super) async fn discard(mut body: Body) {
    let _ = timeout(TIME_TO_DISCARD, async { while let Some(Ok(_)) = body.frame().await {} }).await;
}
