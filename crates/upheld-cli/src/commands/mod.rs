//! One file for each command.

pub(crate) mod aoc;
pub(crate) mod approvals;
pub(crate) mod check;
pub(crate) mod completions;
pub(crate) mod done;
pub(crate) mod draft;
pub(crate) mod hook;
pub(crate) mod ledger;
pub(crate) mod lint;
pub(crate) mod mcp;
pub(crate) mod proxy;
pub(crate) mod show;
pub(crate) mod watch;

use std::io;

use upheld::{CheckError, ContractError, Palette, ReadError};

/// Why a command stopped before it had a result.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("there is no `{}` here; name a contract with -c, or give a rule with -r", crate::flags::DEFAULT_CONTRACT)]
    NoContract,
    #[error(transparent)]
    Contract(#[from] ContractError),
    #[error(transparent)]
    World(#[from] ReadError),
    #[error(transparent)]
    Check(#[from] CheckError),
    #[error("{name}: {error}")]
    InLedger { name: String, error: upheld::guard::GuardError },
    #[error(transparent)]
    Hook(#[from] crate::hook::HookError),
    #[error(transparent)]
    Proxy(io::Error),
    #[error(transparent)]
    Watch(#[from] crate::watch::WatchError),
    #[error("cannot export: {0}")]
    Export(String),
    #[error("cannot import {0}")]
    Import(String),
    /// The message names the file.
    #[error(transparent)]
    File(io::Error),
    #[error(transparent)]
    Task(#[from] upheld::done::TaskError),
    #[error(transparent)]
    Guard(#[from] upheld::guard::GuardError),
    #[error("cannot write the output: {0}")]
    Write(#[from] io::Error),
}

impl Failure {
    pub(crate) fn render(&self, palette: Palette) -> String {
        match self {
            Self::Contract(error) => error.render(palette),
            other => palette.error(&other.to_string()),
        }
    }
}
