//! The one surface through which Python and Node call upheld: JSON and bytes in, JSON out.
//!
//! A binding converts values and nothing else, so both languages give the same results and the same errors.
//! `README.md` beside this crate specifies the requests and replies.

mod aoc;
mod check;
mod connections;
mod contract;
mod done;
mod error;
mod guard;
mod input;
mod rule;
mod shuffle;

use serde::de::DeserializeOwned;

pub use connections::{after_fork, before_fork};
pub use contract::Contract;
pub use error::{Error, ErrorKind};
pub use guard::{Claim, Converted, Decision, Guard, converted};
pub use shuffle::Task;

/// Bytes that a request refers to by position, so that they need no escaping.
pub type Blobs = Vec<Vec<u8>>;

/// Answers a request that needs no contract.
pub fn call(operation: &str, request: &str, blobs: Blobs) -> Result<String, Error> {
    match operation {
        "aoc_normalize" => aoc::normalize(parse(request)?),
        "aoc_validate" => aoc::validate(parse(request)?),
        "done_evaluate" => done::evaluate(parse(request)?),
        "done_verify" => done::verify(&parse(request)?),
        "rule" => rule::describe(request),
        "show" => input::show(None, &parse(request)?, blobs),
        _ => Err(Error::unknown(operation)),
    }
}

impl Contract {
    /// Answers a request about this contract.
    pub fn call(&self, operation: &str, request: &str, blobs: Blobs) -> Result<String, Error> {
        match operation {
            "describe" => self.describe(),
            "portable" => self.portable(),
            "show" => input::show(Some(&self.0), &parse(request)?, blobs),
            "done_begin" => done::begin(&self.0, &parse(request)?),
            "done_check" => done::check(&self.0, &parse(request)?, blobs),
            "check" => check::check(&self.0, &parse(request)?, blobs),
            _ => Err(Error::unknown(operation)),
        }
    }
}

fn parse<T: DeserializeOwned>(request: &str) -> Result<T, Error> {
    serde_json::from_str(request).map_err(|error| Error::new(ErrorKind::Usage, error))
}

fn written(write: impl FnOnce(&mut Vec<u8>) -> Result<(), Error>) -> Result<String, Error> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    String::from_utf8(bytes).map_err(|error| Error::new(ErrorKind::Usage, error))
}
