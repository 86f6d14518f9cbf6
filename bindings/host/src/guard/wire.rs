//! A guard's operations as JSON.

use serde::{Deserialize, Serialize};
use upheld::Check;
use upheld::guard::{Action, Answer, CallId, Objection, Spending};
use upheld::model::{Number, Payload, Text};

use super::{Claim, Converted, Decision, Guard, converted, misuse, unreadable};
use crate::connections::between_forks;
use crate::{Blobs, Error, parse};

#[derive(Deserialize)]
struct Before {
    tool: Text,
    agent: Option<Text>,
    unreadable: Option<String>,
}

#[derive(Deserialize)]
struct After {
    claim: Claim,
    failed: bool,
    unreadable: Option<String>,
}

#[derive(Deserialize)]
struct Reply {
    request: String,
    approves: bool,
    by: Text,
    out_of_band: bool,
}

#[derive(Deserialize)]
struct Turn {
    calls: usize,
    tokens: Option<u64>,
    cost_usd: Option<Number>,
}

#[derive(Serialize)]
struct Members<'d> {
    allowed: bool,
    action: Action,
    verdict: Action,
    reason: &'d str,
    objections: &'d [Objection],
    id: Option<String>,
    request: Option<String>,
    preview: Option<&'d str>,
}

impl Guard {
    /// The one value that an operation takes is its first blob.
    pub fn call(&self, operation: &str, request: &str, blobs: Blobs) -> Result<String, Error> {
        let given = blobs.first().map(|json| converted(json));
        let value = |unreadable: Option<String>| given.clone().unwrap_or_else(|| Err(unreadable.unwrap_or_default()));
        match operation {
            "before" => {
                let Before { tool, agent, unreadable } = parse(request)?;
                return Ok(self.before(tool, value(unreadable), agent)?.to_json());
            }
            "finish" => return self.finish(given),
            "connect" => self.connection.iter().try_for_each(|own| between_forks(|| own.ledger.connect()))?,
            "after" => {
                let After { claim, failed, unreadable } = parse(request)?;
                self.after(claim, value(unreadable), failed)?;
            }
            "cancel" => self.cancel(parse(request)?)?,
            "answer" => self.answer(parse(request)?)?,
            "user" => {
                let text = text_of(value(None))?;
                self.with(|engine| engine.user(&text))?;
            }
            "turn" => {
                let (Turn { calls, tokens, cost_usd }, text) = (parse(request)?, text_of(value(None))?);
                if cost_usd.as_ref().is_some_and(Number::is_negative) {
                    return Err(misuse("a turn's cost cannot be negative"));
                }
                self.with(|engine| engine.turn(&text, calls, Spending { tokens, cost_usd }))?;
            }
            _ => return Err(Error::unknown(operation)),
        }
        Ok("null".to_owned())
    }

    fn answer(&self, Reply { request, approves, by, out_of_band }: Reply) -> Result<(), Error> {
        let CallId { run, call } = request.parse()?;
        if run != self.run {
            return Err(misuse(format!("the request `{request}` is another run's")));
        }
        self.with(|engine| engine.answer(call, &Answer { approves, by, out_of_band }))
    }

    fn finish(&self, output: Option<Converted>) -> Result<String, Error> {
        let output = output.map_or(Payload::Unrecorded, |output| output.map_or_else(unreadable, Payload::from_value));
        let results = self.with(|engine| engine.finish(&output))?;
        crate::written(|out| Ok(Check::new(&self.contract).explain_guarded(&self.run, results, out)?))
    }
}

impl Decision {
    /// A pair: the decision, and its claim.
    pub fn to_json(&self) -> String {
        let made = &self.made;
        let members = Members {
            allowed: made.is_allowed(),
            action: made.action,
            verdict: made.verdict,
            reason: &made.reason,
            objections: &made.objections,
            id: self.id(),
            request: self.request(),
            preview: made.preview.as_deref(),
        };
        serde_json::to_string(&(members, self.claim())).unwrap_or_default()
    }
}

fn text_of(value: Converted) -> Result<Text, Error> {
    value.map_err(misuse)?.as_text().cloned().ok_or_else(|| misuse("a message must be a string"))
}
