//! `upheld hook`, with each event in a process of its own.

mod agent;
mod approvals;
mod calls;
mod failures;
mod install;
mod stops;
