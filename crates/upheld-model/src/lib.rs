//! The vocabulary that the rest of upheld shares: exact values and their strict parsing, runs, worlds,
//! diagnostics and limits.
//!
//! This crate is pure. It reads no clock, file or environment.

mod diagnostic;
mod digest;
pub mod json;
pub mod limits;
mod needs;
mod number;
mod path;
mod pattern;
mod run;
pub mod text;
mod value;
mod world;
pub mod yaml;

pub use diagnostic::{Diagnostic, Span};
pub use digest::sha256_hex;
pub use needs::Needs;
pub use number::{Number, NumberError};
pub use path::{Path, PathError, Segment};
pub use pattern::{NamePattern, NameSet};
pub use run::{
    Approval, Call, Event, Gap, Message, Nanos, Outcome, Payload, Role, Run, Spent, Step, StepKind, Turn, Unreadable,
    Usage,
};
pub use value::{Map, Text, Value};
pub use world::World;
