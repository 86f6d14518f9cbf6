//! What an operator sees of calls, and does about them. None of it takes a contract.

use upheld_model::{Call, Nanos, Text};

use super::Ledger;
use super::place::reading;
use super::receipt::{self, Head, Receipt};
use super::schema::{one_run, whole_ledger};
use super::sql::{Columns, Row, Sql};
use crate::requests::Requests;
use crate::{Answer, CallId, Entry, GuardError, Request, now};

/// A call that has asked for approval, and has been neither refused nor made.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub id: CallId,
    pub call: Call,
    pub request: Request,
    pub approved_by: Vec<Text>,
    /// Whether it has all the approval that it needs.
    pub is_granted: bool,
}

/// A call that was allowed, and of whose end nothing is known.
#[derive(Clone, Debug)]
pub struct InFlight {
    pub id: CallId,
    pub call: Call,
}

/// What the receipts of one call add up to.
#[derive(Default)]
struct History {
    requests: Requests,
    in_flight: Option<Call>,
}

/// The requests that have not expired, oldest first.
pub fn waiting(location: &str) -> Result<Vec<Waiting>, GuardError> {
    const ASKED: &str = "SELECT run, number FROM upheld_receipts WHERE expires > 0 AND expires > $1 ORDER BY expires";
    let now = now();
    each(location, ASKED, vec![now.into()], |id, history| history.waiting(id, now))
}

/// The calls in flight, oldest first.
pub fn in_flight(location: &str) -> Result<Vec<InFlight>, GuardError> {
    const UNENDED: &str =
        "SELECT run, call FROM upheld_receipts WHERE kind IN ('executed', 'outcome_recorded', 'released')
        GROUP BY run, call HAVING count(*) = 1 ORDER BY min(id)";
    each(location, UNENDED, Vec::new(), |id, history| Some(InFlight { id, call: history.in_flight? }))
}

fn each<T>(
    location: &str,
    statement: &str,
    parameters: Row,
    describe: impl Fn(CallId, History) -> Option<T>,
) -> Result<Vec<T>, GuardError> {
    reading(location, |sql| {
        sql.begin_snapshot()?;
        let mut found = Vec::new();
        for row in sql.query(statement, &parameters)? {
            let id = CallId { run: row.text(0).into(), call: row.integer(1).unsigned_abs() };
            let history = History::of(sql, &id)?;
            found.extend(describe(id, history));
        }
        Ok(found)
    })
}

impl Ledger {
    /// Records a person's answer. Gives the request as it then stands, unless it was refused.
    pub fn answer(&self, id: &CallId, answer: &Answer) -> Result<Option<Waiting>, GuardError> {
        self.add(id, |mut history, now| {
            let entry = history.requests.answer(id.call, answer, now)?;
            history.requests.apply(id.call, now, &entry);
            Ok((entry, history.waiting(id.clone(), now)))
        })
    }

    /// Frees a call in flight, on the word of `by` that it never ran. Gives the call.
    pub fn release(&self, id: &CallId, by: &str) -> Result<Call, GuardError> {
        let refuse = |why: &str| Err(GuardError::Refused(why.to_owned()));
        self.add(id, |history, _| match history.in_flight {
            _ if by.trim().is_empty() => refuse("a release needs the name of the person who makes it"),
            Some(call) => Ok((Entry::Released { call: id.call, by: Some(by.trim().into()) }, call)),
            None => refuse("no such call is in flight: it was not allowed, or has ended already"),
        })
    }

    fn add<T>(
        &self,
        id: &CallId,
        work: impl Fn(History, Nanos) -> Result<(Entry, T), GuardError>,
    ) -> Result<T, GuardError> {
        self.commit(|sql| {
            sql.begin(&[whole_ledger(false), one_run(&id.run)])?;
            let now = now();
            let (entry, done) = work(History::of(sql, id)?, now)?;
            Ok((done, Some(Head::of(sql, &id.run)?.append(sql, now, vec![entry], "")?)))
        })
    }
}

impl History {
    fn of(sql: &mut dyn Sql, CallId { run, call }: &CallId) -> Result<Self, GuardError> {
        let (mut history, chosen) = (Self::default(), "run = $1 AND number >= $2 AND call = $2 ORDER BY number");
        for (_, Receipt { number, time, entry, .. }) in
            receipt::select(sql, chosen, &[run.as_str().into(), (*call).into()])?
        {
            let decided = history.requests.apply(number, time, &entry);
            match entry {
                Entry::Executed { .. } => history.in_flight = decided.map(|call| Call { started: Some(time), ..call }),
                Entry::OutcomeRecorded { .. } | Entry::Released { .. } => history.in_flight = None,
                _ => {}
            }
        }
        Ok(history)
    }

    fn waiting(&self, id: CallId, now: Nanos) -> Option<Waiting> {
        let (open, request) = self.requests.live(now).find(|(open, _)| open.refused_by.is_none())?;
        let approved_by = open.approvers.iter().map(|(name, _)| name.clone()).collect();
        Some(Waiting {
            id,
            call: open.call.clone(),
            request: request.clone(),
            approved_by,
            is_granted: open.granted().is_some(),
        })
    }
}
