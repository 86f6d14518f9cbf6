//! The rule language, and the monitors that judge runs by it.
//!
//! A rule goes one way through four forms: source text, a checked [`Statement`], a monitor in an immutable
//! [`RuleSet`], and that monitor's state in [`cells`]. A [`Checker`] feeds the monitors a finished run. A [`Session`]
//! feeds them a run as it happens, and can ask about a call before it is made.
//!
//! This crate is pure. It reads no clock, file or environment.

mod act;
mod audience;
pub mod catalogue;
pub mod cells;
mod checker;
mod choose;
mod compile;
mod condition;
mod definitions;
mod effects;
mod engine;
mod findings;
mod kept;
mod key;
mod monitor;
mod near_names;
mod outcomes;
mod records;
mod result;
mod rules;
mod schema;
mod scope;
mod session;
mod sightings;
mod statement;
mod toolbox;
mod window;

pub use checker::Checker;
pub use compile::{Builder, RULE_KEYS, Reads, Rule, RuleSet, SECTIONS};
pub use kept::Kept;
pub use result::{RecordSource, RuleResult, Status};
pub use schema::{Schema, Validity};
pub use session::{Preview, Session, Ticket};
pub use statement::{Language, Statement};
pub use toolbox::{Tool, Toolbox};
pub use window::Window;
