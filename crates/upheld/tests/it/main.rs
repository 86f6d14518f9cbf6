#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

mod api;
mod guard;
mod language;
mod pieces;
mod reference;
