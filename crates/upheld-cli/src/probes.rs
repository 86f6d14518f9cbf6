//! The program's own parsers without their input and output, for the fuzzer. This is no public interface.

use std::sync::Mutex;

use upheld::Contract;
use upheld::guard::{GuardError, Options};

use crate::proxy::http::events::Splitter;
use crate::proxy::relay::{Channel, Relay};
use crate::proxy::stdio;
use crate::serving::locked;

/// Whether a hook event comes before a call, and whether a failure on it would block.
pub fn hook_event(input: &[u8]) -> (Result<bool, String>, bool) {
    crate::hook::probe(input)
}

/// The data of each server-sent event, and the event as the client gets it.
pub fn events<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<(Option<Vec<u8>>, Vec<u8>)> {
    let mut splitter = Splitter::default();
    let events = chunks.into_iter().flat_map(|chunk| splitter.feed(chunk));
    events.map(|event| (event.data.clone(), event.written())).collect()
}

/// The proxy on standard input and output.
pub struct Proxy(Mutex<Relay>);

impl Proxy {
    pub fn new(contract: &Contract) -> Result<Self, GuardError> {
        Relay::new(contract, Options::new("run"), None, |_| {}).map(|relay| Self(Mutex::new(relay)))
    }

    /// What goes to the server, and what to the client.
    pub fn client_sent(&mut self, line: &[u8]) -> (Option<String>, Option<String>) {
        let routed = stdio::route(&self.0, line);
        (routed.to_server, routed.to_client)
    }

    pub fn server_sent(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        locked(&self.0).server_sent(&Channel::default(), line.trim_ascii()).map(Into::into)
    }
}
