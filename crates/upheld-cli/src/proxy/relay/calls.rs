//! A `tools/call`, from the client to the guard.

use upheld::guard::{Action, CallId, Decision, Proposal};
use upheld::model::json::{self, Kind};
use upheld::model::text::safe;
use upheld::model::{Map, Payload, Value};

use super::wire::{self, INVALID_PARAMS, Object};
use super::{Purpose, Relay, Request, Routed, Ticket};

/// A call that the guard has allowed.
pub(super) struct Running {
    pub(super) ticket: Ticket,
    pub(super) proposal: Proposal,
    /// Whether it answers the server's own request for input.
    pub(super) is_resumed: bool,
}

impl Relay {
    pub(super) fn call(&mut self, request: &Request<'_>) -> Routed {
        let params = &request.params;
        let tool = params
            .check_plain(&["name", "arguments", "requestState", "inputResponses"])
            .and_then(|()| params.string("name").ok_or_else(|| "a call needs the `name` of a tool".to_owned()));
        let tool = match tool {
            Ok(tool) => tool,
            Err(why) => return Routed::back(wire::error(request.id, INVALID_PARAMS, &why)),
        };
        let proposal = match self.arguments(&tool, params) {
            Ok(args) => Proposal { tool: tool.into(), args: Payload::Value(args), ..Proposal::default() },
            Err(why) => return request.denied_because(&format!("its arguments cannot be judged: {why}.")),
        };
        match params.get("requestState") {
            Some(state) => self.resume(request, proposal, &state.string().unwrap_or_default()),
            None => self.decide(request, proposal, request.text.to_owned(), !request.is_in_batch),
        }
    }

    /// Sends `text` on if the guard allows it.
    pub(super) fn decide(&mut self, request: &Request<'_>, proposal: Proposal, text: String, may_ask: bool) -> Routed {
        let decision = self.guard.before(&proposal);
        match (decision.action, decision.call) {
            (Action::Allow, ticket) => {
                if !decision.reason.is_empty() {
                    (self.warn)(&format!("observed `{}`: {}", safe(&proposal.tool), decision.reason));
                }
                let running = |ticket| Purpose::Call(Running { ticket, proposal, is_resumed: false });
                self.forward(request, text, ticket.map_or(Purpose::Other, running))
            }
            (Action::Ask, Some(ticket)) => {
                let asked = may_ask.then(|| self.ask(request, proposal, ticket, &decision)).flatten();
                asked.unwrap_or_else(|| request.denied(&self.out_of_band(ticket, &decision)))
            }
            _ => request.denied(&decision.reason),
        }
    }

    fn arguments(&self, tool: &str, params: &Object<'_>) -> Result<Value, String> {
        let Some(written) = params.get("arguments") else {
            return Ok(std::iter::empty::<(&str, Value)>().collect::<Map>().into());
        };
        if written.kind() != Kind::Object {
            return Err("they are not an object".to_owned());
        }
        let args = json::parse_lenient(written.text()).map_err(|error| safe(&error.to_string()).into_owned())?;
        if self.guard.policy().rules.needs().args.contains(tool) {
            wire::check_distinct_throughout(&args)?;
        }
        Ok(args)
    }

    fn out_of_band(&self, call: Ticket, Decision { reason, .. }: &Decision) -> String {
        let id = CallId { run: self.guard.run().into(), call };
        let how = match self.has_ledger {
            true => "A person answers it with `upheld approvals`.",
            false => "Nobody can approve it yet: `upheld approvals` needs a ledger, and the proxy has no --ledger.",
        };
        (self.warn)(&format!("request `{id}` needs approval. {how}"));
        format!("{reason} {how}")
    }
}

impl Request<'_> {
    /// Whether it follows 2026-07-28 or a later revision, which have no handshake.
    pub(super) fn is_stateless(&self) -> bool {
        self.params.object("_meta").get("io.modelcontextprotocol/protocolVersion").is_some()
    }

    /// A tool's error, since a protocol error may never reach the model.
    pub(super) fn denied(&self, reason: &str) -> Routed {
        let (kind, text) = (if self.is_stateless() { r#""resultType":"complete","# } else { "" }, wire::quoted(reason));
        let result = format!(r#"{{{kind}"content":[{{"type":"text","text":{text}}}],"isError":true}}"#);
        Routed::back(wire::response(self.id, &result))
    }

    pub(super) fn denied_because(&self, why: &str) -> Routed {
        self.denied(&Decision::denial(why).reason)
    }
}
