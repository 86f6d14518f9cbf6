//! The surface as a binding calls it, and the code that is generated for each language.

mod aoc;
mod python;
mod surface;
mod typescript;
