//! The calls of a run that have been proposed and not yet decided, and what people have said of them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use upheld_model::text::safe;
use upheld_model::{Approval, Call, Nanos, Text};
use upheld_rules::Ticket;

use crate::{Entry, GuardError, Request};

/// Requests that one run may have open. Past that, the oldest lapses.
const MOST_OPEN: usize = 64;

/// Names a call in a ledger, as `RUN:NUMBER`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallId {
    pub run: Text,
    pub call: Ticket,
}

/// A person's word on a request.
#[derive(Clone, Debug)]
pub struct Answer {
    pub approves: bool,
    pub by: Text,
    /// Whether it came by another way than the agent's own.
    pub out_of_band: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Requests(Vec<Open>);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Open {
    pub(crate) ticket: Ticket,
    pub(crate) call: Call,
    pub(crate) request: Option<Box<Request>>,
    /// Each person who approved, and whether out of band.
    pub(crate) approvers: Vec<(Text, bool)>,
    pub(crate) refused_by: Option<Text>,
}

impl Requests {
    /// Gives the proposed call that `entry` decides, if it decides one.
    pub(crate) fn apply(&mut self, number: Ticket, time: Nanos, entry: &Entry) -> Option<Call> {
        let position = entry.call().and_then(|call| self.0.iter().rposition(|open| open.ticket == call));
        match (entry, position.and_then(|position| self.0.get_mut(position))) {
            (Entry::Proposed { tool, args, agent, request }, _) => {
                // An approval that fell short must not outlive its successor, and serve the same call again.
                let is_replaced = |old: &Request| request.as_ref().is_some_and(|new| new.binding == old.binding);
                self.0.retain(|open| open.request.as_ref().is_none_or(|old| time < old.expires && !is_replaced(old)));
                if self.0.len() >= MOST_OPEN {
                    self.0.remove(0);
                }
                let call = Call { args: args.clone(), agent: agent.clone(), ..Call::new(tool.clone()) };
                self.0.push(Open {
                    ticket: number,
                    call,
                    request: request.clone(),
                    approvers: Vec::new(),
                    refused_by: None,
                });
            }
            (Entry::Approved { by, out_of_band, .. }, Some(open)) if !open.is_approved_by(by) => {
                open.approvers.push((by.clone(), *out_of_band))
            }
            (Entry::Refused { by, .. }, Some(open)) => open.refused_by = Some(by.clone()),
            (Entry::Executed { .. } | Entry::Denied { .. }, Some(_)) => return Some(self.0.remove(position?).call),
            _ => {}
        }
        None
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The newest live request for exactly this call.
    pub(crate) fn bound_to(&self, binding: &str, now: Nanos) -> Option<(&Open, &Request)> {
        self.live(now).rfind(|(_, request)| request.binding == binding)
    }

    pub(crate) fn live(&self, now: Nanos) -> impl DoubleEndedIterator<Item = (&Open, &Request)> {
        self.0
            .iter()
            .filter_map(move |open| Some((open, open.request.as_deref().filter(|request| now < request.expires)?)))
    }

    /// The entry that records `answer`, if it can count.
    pub(crate) fn answer(&self, call: Ticket, answer: &Answer, now: Nanos) -> Result<Entry, GuardError> {
        let refuse = |why: String| Err(GuardError::Refused(why));
        let by = Text::from(answer.by.trim());
        let Some((open, request)) = self.live(now).find(|(open, _)| open.ticket == call) else {
            return refuse("no such request is open: it may have expired, or been used".to_owned());
        };
        match &open.refused_by {
            _ if by.is_empty() => refuse("an answer needs the name of the person who gives it".to_owned()),
            Some(other) => refuse(format!("{} has refused this request", safe(other))),
            None if !answer.approves => Ok(Entry::Refused { call, by }),
            None if open.is_approved_by(&by) => refuse(format!("{} has approved this request already", safe(&by))),
            None if request.needs.is_out_of_band && !answer.out_of_band => {
                refuse("this request must be approved out of band".to_owned())
            }
            None => Ok(Entry::Approved { call, by, out_of_band: answer.out_of_band }),
        }
    }
}

impl Open {
    fn is_approved_by(&self, name: &str) -> bool {
        let plain = |name: &str| name.split_whitespace().collect::<String>().to_lowercase();
        self.approvers.iter().any(|(approver, _)| plain(approver) == plain(name))
    }

    /// What has been granted, once that is all that was asked.
    pub(crate) fn granted(&self) -> Option<Approval> {
        let (needs, approvers) = (&self.request.as_ref()?.needs, self.approvers.len() as u64);
        let is_out_of_band = self.approvers.iter().all(|(_, out_of_band)| *out_of_band);
        (self.refused_by.is_none() && approvers >= needs.approvers).then(|| Approval {
            approvers,
            is_out_of_band,
            ..needs.clone()
        })
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.run, self.call)
    }
}

impl FromStr for CallId {
    type Err = GuardError;

    fn from_str(text: &str) -> Result<Self, GuardError> {
        let parsed =
            text.rsplit_once(':').and_then(|(run, call)| Some(Self { run: run.into(), call: call.parse().ok()? }));
        parsed.ok_or_else(|| GuardError::Refused(format!("`{}` is no id of a call, such as `ticket-17:4`", safe(text))))
    }
}
