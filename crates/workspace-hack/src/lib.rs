//! The tests, the wheel and the addon would each ask for other features of a few low-level crates, and so each compile
//! nearly every dependency again. This crate's manifest asks for all of those features.
