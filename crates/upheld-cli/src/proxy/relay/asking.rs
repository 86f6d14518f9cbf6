//! Asks a person through the client, and follows a call through the rounds in which the server asks.
//!
//! After a handshake the call is held, and we send a request of our own. Without one, the client gets an
//! `input_required` result and repeats the call. Its `requestState` only names an entry here, which serves once.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use upheld::guard::{Answer, Decision, Proposal};
use upheld::model::Text;
use upheld::model::limits::OPEN_QUESTIONS;

use super::calls::Running;
use super::wire::{self, Object, quoted};
use super::{Channel, Purpose, Relay, Request, Routed, Ticket};

const APPROVER: &str = "the client's user";
const INPUT_KEY: &str = "upheld-approval";
const ROUND_LIFE: Duration = Duration::from_secs(15 * 60);
/// A required field, because some clients accept an empty form without showing it.
const FORM: &str = r#"{"type":"object","properties":{"approve":{"type":"boolean","title":"Approve this call"}},"required":["approve"]}"#;

#[derive(Default)]
pub(super) struct Questions {
    /// SipHash under a key from the system's random source, so that no name tells the next.
    secret: RandomState,
    named: u64,
    held: Vec<(Text, Held)>,
    rounds: VecDeque<(Text, Round)>,
}

/// A call that waits for the answer to our own request.
pub(super) struct Held {
    pub(super) channel: Channel,
    pub(super) id: Text,
    key: Text,
    text: String,
    proposal: Proposal,
    ticket: Ticket,
}

/// A call that the client may repeat with the input that was asked for.
struct Round {
    session: Text,
    proposal: Proposal,
    ticket: Ticket,
    since: Instant,
    asker: Asker,
}

enum Asker {
    Guard,
    /// With its own `requestState`, as JSON.
    Server(Option<String>),
}

/// An empty `elicitation` means forms.
pub(super) fn can_show_forms(capabilities: &Object<'_>) -> bool {
    let modes = capabilities.get("elicitation").and_then(|modes| Object::parse(modes.text()));
    modes.is_some_and(|modes| modes.get("form").is_some() || modes.get("url").is_none())
}

impl Relay {
    /// `None` if the client's user cannot approve this call.
    pub(super) fn ask(
        &mut self,
        request: &Request<'_>,
        proposal: Proposal,
        ticket: Ticket,
        decision: &Decision,
    ) -> Option<Routed> {
        // One client is one person.
        decision.needs.as_ref().filter(|needs| needs.approvers == 1 && !needs.is_out_of_band)?;
        let message = quoted(&format!("Approve this call?\n{}", decision.preview.as_ref()?));
        let question =
            format!(r#""method":"elicitation/create","params":{{"message":{message},"requestedSchema":{FORM}}}"#);
        if request.is_stateless() {
            let capabilities = request.params.object("_meta").object("io.modelcontextprotocol/clientCapabilities");
            return can_show_forms(&capabilities).then(|| {
                let state = self.questions.open_round(request.channel, proposal, ticket, Asker::Guard);
                let inputs = format!(r#"{{"{INPUT_KEY}":{{{question}}}}}"#);
                let result =
                    format!(r#"{{"resultType":"input_required","inputRequests":{inputs},"requestState":{state}}}"#);
                Routed::back(wire::response(request.id, &result))
            });
        }
        (self.can_ask.contains(request.channel) && self.questions.held.len() < OPEN_QUESTIONS).then(|| {
            let (name, Request { channel, id, key, text, .. }) = (self.questions.new_name(), request);
            let (channel, id, key, text) = ((*channel).clone(), (*id).into(), key.clone(), (*text).to_owned());
            self.questions.held.push((name.clone(), Held { channel, id, key, text, proposal, ticket }));
            let asking = Routed::back(format!(r#"{{"jsonrpc":"2.0","id":"{name}",{question}}}"#));
            Routed { asks: Some(name), ..asking }
        })
    }

    /// The client has responded to our request `name`. The server never sees that.
    pub(super) fn answered(&mut self, channel: &Channel, name: &str, result: &Object<'_>) -> Routed {
        let held = &mut self.questions.held;
        let position = held.iter().position(|(other, held)| other == name && held.channel == *channel);
        let Some((name, Held { id, key, text, proposal, ticket, .. })) = position.map(|at| held.remove(at)) else {
            return Routed::default();
        };
        let message = Object::parse(&text).unwrap_or_default();
        let params = message.object("params");
        let request = Request { channel, text: &text, message, params, id: &id, key, is_in_batch: false };
        Routed { resumes: Some(name), ..self.settle(&request, proposal, ticket, result, text.clone()) }
    }

    /// The client repeats a call with a `requestState`.
    pub(super) fn resume(&mut self, request: &Request<'_>, proposal: Proposal, state: &str) -> Routed {
        let Some(Round { ticket, asker, .. }) = self.questions.take_round(state, request.channel, &proposal) else {
            return request.denied_because("its `requestState` is used, has expired, or was given for another call.");
        };
        let with = |changes: &[_]| request.message.with(&[("params", Some(&request.params.with(changes)))]);
        match &asker {
            Asker::Server(state) => {
                let running = Running { ticket, proposal, is_resumed: true };
                self.forward(request, with(&[("requestState", state.as_deref())]), Purpose::Call(running))
            }
            Asker::Guard => {
                let result = request.params.object("inputResponses").object(INPUT_KEY);
                let text = with(&[("requestState", None), ("inputResponses", None)]);
                self.settle(request, proposal, ticket, &result, text)
            }
        }
    }

    /// Judges the call afresh, since much may have happened while the person thought.
    fn settle(
        &mut self,
        request: &Request<'_>,
        proposal: Proposal,
        ticket: Ticket,
        result: &Object<'_>,
        text: String,
    ) -> Routed {
        let approves = match result.string("action").as_deref() {
            Some("accept") => result.object("content").get("approve").and_then(|word| word.text().parse().ok()),
            Some("decline") => Some(false),
            _ => None,
        };
        if let Some(approves) = approves
            && let Err(error) = self.guard.answer(ticket, &Answer { approves, by: APPROVER.into(), out_of_band: false })
        {
            return request.denied_because(&format!("the user's answer could not count: {error}."));
        }
        self.decide(request, proposal, text, false)
    }
}

impl Questions {
    pub(super) fn is_ours(&self, id: &str) -> bool {
        id.starts_with(&self.prefix())
    }

    pub(super) fn holds(&self, channel: &Channel, key: &str) -> bool {
        self.held.iter().any(|(_, held)| held.channel == *channel && held.key == key)
    }

    pub(super) fn take_held(&mut self, is_chosen: impl Fn(&Held) -> bool) -> Vec<(Text, Held)> {
        self.held.extract_if(.., |(_, held)| is_chosen(held)).collect()
    }

    /// Takes back the question about a call that the client has cancelled.
    pub(super) fn withdraw(&mut self, channel: &Channel, key: &str) -> Option<Routed> {
        let (name, _) = self.take_held(|held| held.channel == *channel && held.key == key).pop()?;
        let notice =
            format!(r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":"{name}"}}}}"#);
        Some(Routed { resumes: Some(name), ..Routed::back(notice) })
    }

    /// The server's `input_required` result, with our state in place of its own.
    pub(super) fn wrap(&mut self, channel: &Channel, running: Running, result: &Object<'_>) -> String {
        let asker = Asker::Server(result.get("requestState").map(|state| state.text().to_owned()));
        let state = self.open_round(channel, running.proposal, running.ticket, asker);
        result.with(&[("requestState", Some(&state))])
    }

    /// Gives its `requestState`, as JSON.
    fn open_round(&mut self, channel: &Channel, proposal: Proposal, ticket: Ticket, asker: Asker) -> String {
        if self.rounds.len() >= OPEN_QUESTIONS {
            self.rounds.pop_front();
        }
        let (name, session) = (self.new_name(), channel.session.clone());
        self.rounds.push_back((name.clone(), Round { session, proposal, ticket, since: Instant::now(), asker }));
        quoted(&name)
    }

    fn take_round(&mut self, state: &str, channel: &Channel, call: &Proposal) -> Option<Round> {
        let position = self.rounds.iter().position(|(name, Round { session, proposal, .. })| {
            name == state && *session == channel.session && proposal.tool == call.tool && proposal.args == call.args
        })?;
        self.rounds.remove(position).map(|(_, round)| round).filter(|round| round.since.elapsed() < ROUND_LIFE)
    }

    /// Of this process alone, so that proxies can be chained.
    fn prefix(&self) -> String {
        format!("upheld-{:016x}-", self.secret.hash_one("prefix"))
    }

    fn new_name(&mut self) -> Text {
        self.named += 1;
        let [high, low] = [0_u8, 1].map(|half| self.secret.hash_one((self.named, half)));
        format!("{}{high:016x}{low:016x}", self.prefix()).into()
    }
}
