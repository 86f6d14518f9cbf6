#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

mod case;
mod documents;
mod identity;
mod joins;
