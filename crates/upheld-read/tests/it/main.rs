#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

mod attest;
mod containers;
mod dialects;
mod grouping;
mod spans;
mod streams;
mod support;
mod transcripts;
mod worlds;
