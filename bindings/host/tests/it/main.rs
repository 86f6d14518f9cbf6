//! The surface as a binding calls it, and the code that is generated for each language.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

mod aoc;
mod python;
mod surface;
mod typescript;
