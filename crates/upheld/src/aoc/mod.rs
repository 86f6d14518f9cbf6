//! Open Agent Contracts documents: files, folders and reports.

mod draft;
mod file;
mod render;
mod validation;

pub use draft::draft;
pub use file::DocumentFile;
pub use upheld_aoc::*;
pub use validation::Validation;
