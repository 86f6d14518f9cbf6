//! A call's arguments, from its span or else from the model's request for it.

use upheld_model::{Payload, Value};

use super::acts::{Held, Tool};
use super::turns::{Request, Seat, Turns};

/// How many requests of a turn are searched for a call that has no id.
const SEARCHED: usize = 64;

/// JSON that an exporter cut short is no evidence: a rule on its text would judge what was left by chance.
pub(super) fn whole(args: Held<'_>) -> Payload {
    match args.payload() {
        Payload::Value(Value::String(text)) if opens_object(&text) => Payload::Unrecorded,
        payload => payload,
    }
}

fn opens_object(text: &str) -> bool {
    let inside = text.trim_start_matches(['[', ' ', '\r', '\n', '\t']).strip_prefix('{');
    inside.is_some_and(|inside| inside.trim_ascii_start().bytes().next().is_none_or(|first| first == b'"'))
}

pub(super) fn of_span(call: &Tool<'_>, seat: &Seat, found: &Turns<'_>) -> Payload {
    let own = whole(call.args);
    let request = seat.request.and_then(|request| found.requests.get(request));
    let Some(request) = request.filter(|_| !matches!(own, Payload::Value(Value::Map(_)))) else { return own };
    let turn = found.turns.get(request.turn).and_then(|turn| found.requests.get(turn.requests.clone()));
    let turn = turn.unwrap_or_default();
    let alike = || turn.iter().take(SEARCHED).filter(|other| other.tool == request.tool);
    let is_certain = || {
        (!call.call_id.is_empty() && call.call_id == request.call_id)
            || (turn.len() <= SEARCHED && alike().count() == 1)
    };
    // LangChain drops the key of a tool's only argument.
    let keyed = |request: &Request<'_>| {
        let asked = request.args.payload();
        let [(_, only)] = asked.value()?.as_map()?.iter().as_slice() else { return None };
        let is_same = Some(only) == own.value() || only.to_string() == call.args.written();
        is_same.then_some(asked)
    };
    match &own {
        Payload::Unreadable(_) => own,
        Payload::Unrecorded if is_certain() => whole(request.args),
        Payload::Unrecorded => own,
        Payload::Value(_) => {
            let asked = || Some(whole(request.args)).filter(|asked| asked.value().is_some() && is_certain());
            std::iter::once(request).chain(alike()).find_map(keyed).or_else(asked).unwrap_or(own)
        }
    }
}
