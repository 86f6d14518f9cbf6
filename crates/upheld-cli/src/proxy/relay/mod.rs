//! All that the proxy knows of the protocol, with no transport: a message goes in, and what to send comes out.

mod asking;
mod calls;
mod listing;
mod results;
#[cfg(test)]
mod tests;
pub(crate) mod wire;

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use upheld::guard::{Guard, GuardError, Ledger, Mode, Options};
use upheld::model::json::Raw;
use upheld::model::{Payload, Text};
use upheld::{Contract, Status};

use self::asking::Questions;
use self::calls::Running;
use self::listing::Listing;
use self::wire::{INTERNAL_ERROR, INVALID_REQUEST, Object, PARSE_ERROR};

type Ticket = u64;

pub(crate) struct Relay {
    guard: Guard,
    has_ledger: bool,
    listing: Listing,
    /// The requests that the server has yet to answer, by the key of their id.
    open: BTreeMap<(Channel, Text), Open>,
    /// The clients whose handshake said that they can show a form.
    can_ask: HashSet<Channel>,
    questions: Questions,
    /// The calls that went on as tasks, by session and task.
    tasks: HashMap<(Text, Text), Ticket>,
    is_server_gone: bool,
    warn: Box<dyn Fn(&str) + Send>,
}

/// Where ids are unique: all of stdio, an HTTP session, or one HTTP exchange outside any session.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Channel {
    pub(crate) session: Text,
    pub(crate) exchange: u64,
}

/// What becomes of a message from the client.
#[derive(Debug, Default)]
pub(crate) struct Routed {
    pub(crate) to_server: Option<String>,
    pub(crate) to_client: Option<String>,
    /// The keys of the requests in `to_server`.
    pub(crate) requests: Vec<Text>,
    /// The message is not valid, and went nowhere.
    pub(crate) is_rejected: bool,
    /// `to_client` is the question of this name, and the call waits for its answer.
    pub(crate) asks: Option<Text>,
    /// The message ends the question of this name, so what is sent belongs to the call that waited.
    pub(crate) resumes: Option<Text>,
}

struct Open {
    /// As the client wrote it.
    id: Text,
    purpose: Purpose,
    is_cancelled: bool,
}

enum Purpose {
    Call(Running),
    List { is_first_page: bool },
    TaskState(Text),
    TaskResult(Text),
    Other,
}

/// A request of the client.
struct Request<'a> {
    channel: &'a Channel,
    text: &'a str,
    message: Object<'a>,
    params: Object<'a>,
    id: &'a str,
    key: Text,
    is_in_batch: bool,
}

impl Relay {
    pub(crate) fn new(
        contract: &Contract,
        mut options: Options,
        ledger: Option<Ledger>,
        warn: impl Fn(&str) + Send + 'static,
    ) -> Result<Self, GuardError> {
        let supplies = &mut options.supplies;
        (supplies.user_messages, supplies.assistant_messages, supplies.turns) = (false, false, false);
        Ok(Self {
            has_ledger: ledger.is_some(),
            listing: Listing::new(contract, options.mode == Mode::Enforce),
            guard: contract.guard(options, ledger)?,
            open: BTreeMap::new(),
            can_ask: HashSet::new(),
            questions: Questions::default(),
            tasks: HashMap::new(),
            is_server_gone: false,
            warn: Box::new(warn),
        })
    }

    pub(crate) fn client_sent(&mut self, channel: &Channel, bytes: &[u8]) -> Routed {
        let Ok(text) = str::from_utf8(bytes) else { return Routed::rejection(bytes, PARSE_ERROR, "this is not UTF-8") };
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let Some(batch) = wire::items(text).filter(|batch| !batch.is_empty()) else {
            return self.route(channel, text, false);
        };
        let (mut onward, mut back, mut requests) = (Vec::new(), Vec::new(), Vec::new());
        for message in &batch {
            let routed = self.route(channel, message, true);
            onward.extend(routed.to_server);
            back.extend(routed.to_client);
            requests.extend(routed.requests);
        }
        let [to_server, to_client] = [onward, back].map(|part| (!part.is_empty()).then(|| wire::array(&part)));
        Routed { to_server, to_client, requests, ..Routed::default() }
    }

    /// What the client gets, once the guard has learnt from it. `None` for what is no JSON-RPC at all.
    pub(crate) fn server_sent<'b>(&mut self, channel: &Channel, bytes: &'b [u8]) -> Option<Cow<'b, [u8]>> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        let changed = match wire::items(text) {
            None => self.observe(channel, &Object::parse(text)?),
            Some(batch) => {
                let mut relayed = |text| Object::parse(text).and_then(|message| self.observe(channel, &message));
                let batch: Vec<Cow<'_, str>> =
                    batch.into_iter().map(|text| relayed(text).map_or(text.into(), Cow::Owned)).collect();
                batch.iter().any(|text| matches!(text, Cow::Owned(_))).then(|| wire::array(&batch))
            }
        };
        Some(changed.map_or(bytes.into(), |text| text.into_bytes().into()))
    }

    /// Errors for those of `requests` that have no answer yet. Their calls stay reserved, since they may have run.
    pub(crate) fn lose(&mut self, channel: &Channel, requests: &[Text], why: &str) -> Vec<String> {
        let lost = requests.iter().filter_map(|key| self.open.remove(&(channel.clone(), key.clone())));
        lost.filter_map(|open| open.failure(why)).collect()
    }

    /// Frees the calls among `requests`, which the server certainly did not take.
    pub(crate) fn release(&mut self, channel: &Channel, requests: &[Text]) {
        for key in requests {
            let Some(open) = self.open.get_mut(&(channel.clone(), key.clone())) else { continue };
            // The server has seen the earlier rounds of a resumed call.
            if let Purpose::Call(Running { ticket, is_resumed: false, .. }) = open.purpose {
                open.purpose = Purpose::Other;
                self.guard
                    .cancel(ticket)
                    .unwrap_or_else(|error| (self.warn)(&format!("a call stays reserved: {error}")));
            }
        }
    }

    /// Errors for every request that waits. No later call is allowed.
    pub(crate) fn server_ended(&mut self) -> Vec<String> {
        const WHY: &str = "the server ended before it answered";
        self.is_server_gone = true;
        let held = self.questions.take_held(|_| true).into_iter();
        let open = std::mem::take(&mut self.open).into_values().filter_map(|open| open.failure(WHY));
        open.chain(held.map(|(_, held)| wire::error(&held.id, INTERNAL_ERROR, WHY))).collect()
    }

    /// The server has answered the handshake on `channel` with the id of a session.
    pub(crate) fn begin_session(&mut self, channel: &Channel, session: Text) {
        if self.can_ask.remove(channel) {
            self.can_ask.insert(Channel { session, exchange: 0 });
        }
    }

    /// Nothing more will come on `channel`. Gives the questions that end with it.
    pub(crate) fn forget(&mut self, channel: &Channel) -> Vec<Text> {
        self.can_ask.remove(channel);
        self.open.retain(|(owner, _), _| owner != channel);
        self.questions.take_held(|held| held.channel == *channel).into_iter().map(|(name, _)| name).collect()
    }

    /// Reports each rule that the run, as it stands, does not pass.
    pub(crate) fn finish(&mut self) {
        let results = self.guard.finish(&Payload::Unrecorded);
        let results =
            results.map_err(|error| (self.warn)(&format!("cannot judge the run: {error}"))).unwrap_or_default();
        for (rule, result) in self.guard.policy().rules.rules().iter().zip(results) {
            let verdict = match result.status {
                Status::Pass => continue,
                Status::SoftFail => "failed softly",
                Status::NotEvaluated => "was not evaluated",
                Status::HardFail => "failed",
            };
            (self.warn)(&format!("rule `{}` {verdict}: {}", rule.id, result.explanation));
        }
    }

    fn route(&mut self, channel: &Channel, text: &str, is_in_batch: bool) -> Routed {
        let reject = |code, why: &str| Routed::rejection(text.as_bytes(), code, why);
        let Some(message) = Object::parse(text) else {
            let code = if upheld::model::json::parse(text).is_ok() { INVALID_REQUEST } else { PARSE_ERROR };
            return reject(code, "a message must be one JSON object");
        };
        if let Err(why) = message.check_plain(&["id", "method", "params"]) {
            return reject(INVALID_REQUEST, &why);
        }
        let (id, params) = (message.get("id"), message.object("params"));
        let Some(method) = message.get("method") else {
            return match id.and_then(Raw::string).filter(|id| self.questions.is_ours(id)) {
                Some(name) => self.answered(channel, &name, &message.object("result")),
                None => Routed::onward(text),
            };
        };
        let is_sound = |method: &Cow<'_, str>| method == "tools/call" || !wire::is_alike(method.trim(), "tools/call");
        let Some(method) = method.string().filter(is_sound) else {
            return reject(INVALID_REQUEST, "the method is misspelt, or is no string");
        };
        let Some(id) = id else { return self.notified(channel, text, &method, &params) };
        let Some(key) = wire::id_key(id) else {
            return reject(INVALID_REQUEST, "an id must be a string or an integer");
        };
        if self.open.contains_key(&(channel.clone(), key.clone())) || self.questions.holds(channel, &key) {
            return reject(INVALID_REQUEST, "an earlier request with this id has not been answered");
        }
        if self.is_server_gone {
            return reject(INTERNAL_ERROR, "the server has ended");
        }
        let request = Request { channel, text, message, params, id: id.text(), key, is_in_batch };
        let task = || request.params.string("taskId").map(Text::from).unwrap_or_default();
        let purpose = match &*method {
            "tools/call" => return self.call(&request),
            "tools/list" => Purpose::List { is_first_page: request.params.get("cursor").is_none() },
            "tasks/get" | "tasks/result" if request.params.check_plain(&["taskId"]).is_err() => Purpose::Other,
            "tasks/get" => Purpose::TaskState(task()),
            "tasks/result" => Purpose::TaskResult(task()),
            "initialize" if asking::can_show_forms(&request.params.object("capabilities")) => {
                self.can_ask.insert(channel.clone());
                Purpose::Other
            }
            _ => Purpose::Other,
        };
        self.forward(&request, text.to_owned(), purpose)
    }

    fn notified(&mut self, channel: &Channel, text: &str, method: &str, params: &Object<'_>) -> Routed {
        if method == "tools/call" {
            (self.warn)("dropped a `tools/call` without an id, since nothing could tell how it ended");
            return Routed { is_rejected: true, ..Routed::default() };
        }
        if let Some(key) =
            params.get("requestId").filter(|_| method == "notifications/cancelled").and_then(wire::id_key)
        {
            if let Some(withdrawn) = self.questions.withdraw(channel, &key) {
                return withdrawn;
            }
            // It stays open, because the server may have acted, and may yet say so.
            self.open.entry((channel.clone(), key)).and_modify(|open| open.is_cancelled = true);
        }
        Routed::onward(text)
    }

    fn forward(&mut self, request: &Request<'_>, text: String, purpose: Purpose) -> Routed {
        let open = Open { id: request.id.into(), purpose, is_cancelled: false };
        self.open.insert((request.channel.clone(), request.key.clone()), open);
        Routed { to_server: Some(text), requests: vec![request.key.clone()], ..Routed::default() }
    }
}

impl Open {
    fn failure(self, why: &str) -> Option<String> {
        let effect = if matches!(self.purpose, Purpose::Call(_)) { ". The call may have had its effect" } else { "" };
        (!self.is_cancelled).then(|| wire::error(&self.id, INTERNAL_ERROR, &format!("{why}{effect}")))
    }
}

impl Routed {
    fn onward(text: &str) -> Self {
        Self { to_server: Some(text.to_owned()), ..Self::default() }
    }

    fn back(text: String) -> Self {
        Self { to_client: Some(text), ..Self::default() }
    }

    pub(crate) fn rejection(message: &[u8], code: i32, why: &str) -> Self {
        Self { is_rejected: true, ..Self::back(wire::refusal(message, code, why)) }
    }
}
