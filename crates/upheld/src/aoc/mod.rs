//! Open Agent Contracts documents: files, folders and reports.

pub use upheld_aoc::*;
