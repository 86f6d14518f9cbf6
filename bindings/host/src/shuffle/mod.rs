//! A check on a cluster, which knows only how to shuffle rows by a key.
//!
//! ```text
//! input ─► by trace ─► by conversation, or lone calls by time ─► by history
//! ```
//!
//! Only a whole trace tells what joins it to others, hence several shuffles. A run is judged as soon as it is whole, and
//! its result rides through the rest: a plan that branched would compute its trunk twice.

mod rows;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use upheld::GroupBy;
use upheld::model::sha256_hex;
use upheld::pieces::{Judge, LoneCall, Piece, Reduced, Threads, Tie};

use self::rows::{Origin, Rows, column, kind};
use crate::input::Grouping;
use crate::{Blobs, Contract, Error, ErrorKind};

const NO_RUN: &str =
    "the input holds no run: no transcript, and no span with an agent step in a convention that upheld reads";

const READ_BY_LINE: &str = "; if the file is indented JSON, read it with `wholetext=True`";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    group_by: Grouping,
}

/// The work on one partition, a batch of rows at a time.
pub struct Task {
    contract: Arc<upheld::Contract>,
    group_by: GroupBy,
    state: State,
}

#[derive(Default)]
struct State {
    /// The latest key, whose rows may go on in the next batch, and its pieces so far.
    key: Vec<u8>,
    pieces: Vec<Piece>,
    histories: Threads<u64>,
    lone_calls: u64,
    has_seen_run: bool,
    out: Rows,
}

impl Task {
    /// Refuses a contract that cannot be judged a run at a time.
    pub fn new(contract: &Contract, request: &str) -> Result<Self, Error> {
        let Request { group_by } = crate::parse(request)?;
        let (contract, group_by) = (Arc::clone(&contract.0), group_by.into());
        Judge::new(&contract, group_by)?;
        Ok(Self { contract, group_by, state: State::default() })
    }

    pub fn call(&mut self, operation: &str, blobs: &[&[u8]]) -> Result<Blobs, Error> {
        let (judge, state) = (Judge::new(&self.contract, self.group_by)?, &mut self.state);
        match operation {
            "text" | "bytes" => {
                let mut reducer = judge.reducer();
                for (source, content) in column(blobs, 0)?.into_iter().zip(column(blobs, 1)?) {
                    let source = String::from_utf8_lossy(source);
                    let mut reduced = if operation == "text" {
                        reducer.json(&source, content)
                    } else {
                        reducer.file(&source, content)
                    };
                    if matches!(content.last(), Some(b'{' | b'[')) {
                        reduced.errors.iter_mut().for_each(|error| error.message.push_str(READ_BY_LINE));
                    }
                    state.send_off(reduced, &source, content, &judge)?;
                }
            }
            "shuffled" => {
                for (key, cargo) in column(blobs, 0)?.into_iter().zip(column(blobs, 2)?) {
                    state.take(key, cargo, &judge)?;
                }
            }
            "finish" => state.end_key(&judge)?,
            _ => return Err(Error::unknown(operation)),
        }
        Ok(std::mem::take(&mut state.out).into_blobs())
    }
}

impl State {
    /// `reduced` is what the input row with this source and content holds.
    fn send_off(&mut self, reduced: Reduced, source: &str, content: &[u8], judge: &Judge<'_>) -> Result<(), Error> {
        let Reduced { pieces, runs, errors } = reduced;
        if !self.has_seen_run && (!runs.is_empty() || pieces.iter().any(|piece| judge.tie([piece]) != Tie::Idle)) {
            self.has_seen_run = true;
            self.out.add(kind::TALLY, &[], &[], &[]);
        }
        for piece in &pieces {
            self.out.add(kind::TRACE, piece.trace().as_bytes(), &[], &packed(&std::slice::from_ref(piece))?);
        }
        if runs.is_empty() && errors.is_empty() {
            return Ok(());
        }
        // Spark numbers no rows, so nothing else leads back to a broken one, or to a transcript with no id.
        let digest = sha256_hex(content);
        let origin = Origin { source, row_sha256: Some(&digest) };
        for run in runs {
            self.out.add_report(&judge.collect_whole(run)?, origin.row_sha256)?;
        }
        errors.iter().try_for_each(|error| self.out.add_error(origin, error.line, &error.message))
    }

    fn take(&mut self, key: &[u8], cargo: &[u8], judge: &Judge<'_>) -> Result<(), Error> {
        if key != self.key {
            self.end_key(judge)?;
            key.clone_into(&mut self.key);
        }
        match key {
            [kind::FINISHED, name @ ..] => self.out.add(kind::FINISHED, name, &[], cargo),
            [kind::TALLY] if cargo.is_empty() => self.has_seen_run = true,
            [kind::TALLY] if self.has_seen_run => {}
            [kind::TALLY] => self.out.add_error(Origin::default(), None, NO_RUN)?,
            [kind::LONE_CALL] => {
                let (call, pieces): (LoneCall, Vec<Piece>) = unpacked(cargo)?;
                self.lone_calls += 1;
                let history = self.histories.add(&call, self.lone_calls);
                self.out.add(kind::HISTORY, &history.to_be_bytes(), &[], &packed(&pieces)?);
            }
            _ => self.pieces.extend(unpacked::<Vec<Piece>>(cargo)?),
        }
        Ok(())
    }

    fn end_key(&mut self, judge: &Judge<'_>) -> Result<(), Error> {
        if self.pieces.is_empty() {
            return Ok(());
        }
        let mut pieces = std::mem::take(&mut self.pieces);
        // Rows arrive in any order, which a result must not show.
        pieces.sort_unstable();
        if let [kind::TRACE, trace @ ..] = self.key.as_slice() {
            match judge.tie(&pieces) {
                Tie::Conversation(id) => {
                    self.out.add(kind::CONVERSATION, id.as_bytes(), &[], &packed(&pieces)?);
                    return Ok(());
                }
                Tie::History(call) => {
                    // As unsigned bytes, this sorts as the time does.
                    let order = [&(call.start ^ i64::MIN).to_be_bytes(), trace].concat();
                    self.out.add(kind::LONE_CALL, &[], &order, &packed(&(call, pieces))?);
                    return Ok(());
                }
                // An idle trace gives an error if it looks like an agent's.
                Tie::Alone | Tie::Idle => {}
            }
        }
        self.out.add_report(&judge.collect(&pieces)?, None)
    }
}

fn packed(cargo: &impl Serialize) -> Result<Vec<u8>, Error> {
    postcard::to_allocvec(cargo).map_err(|error| Error::new(ErrorKind::Usage, error))
}

fn unpacked<T: DeserializeOwned>(cargo: &[u8]) -> Result<T, Error> {
    let why = |error| format!("cannot read a shuffled row ({error}): every executor needs the same version of upheld");
    postcard::from_bytes(cargo).map_err(|error| Error::new(ErrorKind::Usage, why(error)))
}
