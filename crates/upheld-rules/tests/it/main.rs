//! The rule language, through the crate's public interface.

#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "a test's helpers fail it by panicking"
)]

mod calls;
mod conditions;
mod contracts;
mod effects;
mod grammar;
mod history;
mod oracle;
mod properties;
mod sessions;
mod support;
mod wire;
