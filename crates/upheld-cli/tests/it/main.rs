//! The real program, driven as a user drives it.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

mod actions;
mod aoc;
mod aoc_export;
mod aoc_import;
mod bad_input;
mod check;
mod completion;
mod docs;
mod draft;
mod frameworks;
mod history;
mod hooks;
mod incidents;
mod ledger;
mod limits;
mod lint;
mod mcp;
mod policies;
mod program;
mod proxy;
mod reports;
mod saved_differently;
mod shells;
mod show;
mod tasks;
mod text;
mod tools;
mod traces;
mod transcripts;
mod vectors;
mod watch;
mod worlds;
