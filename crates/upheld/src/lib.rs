//! Deterministic contracts on what an AI agent did.
//!
//! Load a [`Contract`], then hold recorded runs to it with a [`Check`]. Take the results as data, or have them
//! written in a [`Format`].
//!
//! ```
//! use upheld::{Check, Contract, Source, Status};
//!
//! let contract = Contract::builder().statement(r#"forbidden_tools(["delete_account"])"#).build()?;
//! let trace = r#"{"trace_id": "t-1", "steps": [{"type": "tool_call", "name": "delete_account"}]}"#;
//! let source = Source::Bytes { name: "trace.json".into(), bytes: trace.into() };
//!
//! let report = Check::new(&contract).collect(&[source])?;
//! assert_eq!(report.runs[0].status(), Status::HardFail);
//! assert_eq!(report.summary.verdict().exit_code(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod aoc;
mod baseline;
mod batches;
mod check;
mod contract;
pub mod done;
mod draft;
mod input;
pub mod ledger;
pub mod pieces;
mod render;
mod report;
mod secrets;
mod show;
mod summary;
mod world;

pub use baseline::Baseline;
pub use check::{Check, CheckError, CheckedRun};
pub use contract::{BoundAction, Contract, ContractBuilder, ContractError, Place, Problem, Snapshot};
pub use draft::{Draft, DraftedRule, Drafter};
pub use input::{Input, Progress, Remarks};
pub use render::Palette;
pub use report::{Format, Github, Renderer, Report};
pub use show::{Show, Shown};
pub use summary::{Counts, RuleTally, Summary, Verdict};
pub use upheld_guard as guard;
pub use upheld_model as model;
pub use upheld_read::{GroupBy, InputFormat, ReadError, Recording, Source, SpanMapping};
pub use upheld_rules::{Language, Rule, RuleResult, Statement, Status, catalogue};
pub use world::{read_whole_world, read_world};
