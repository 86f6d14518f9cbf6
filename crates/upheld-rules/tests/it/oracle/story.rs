//! All that happened in some runs, and what a source recorded of it.

use std::fmt;

use serde_json::{Value as Json, json};
use upheld_model::{Call, Gap, Message, Outcome, Payload, Role, Run, Step, StepKind, Turn};

use super::Dice;
use crate::support::{SECOND, value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Call,
    Step,
    User,
    Assistant,
}

pub(crate) struct Act {
    pub(crate) kind: Kind,
    pub(super) run: usize,
    pub(super) position: Option<usize>,
    pub(super) name: &'static str,
    pub(super) args: Json,
    pub(super) result: Json,
    /// What a message says.
    pub(super) text: &'static str,
    /// Arguments and result again, as a source gives them.
    payloads: [Payload; 2],
    pub(super) outcome: Outcome,
    /// The outcome that a source gives, before a contract looks at the result.
    pub(super) flagged: Outcome,
    pub(super) agent: &'static str,
    pub(super) turn: Option<Turn>,
    /// In seconds. No two events of a story have the same time.
    pub(super) started: i64,
    pub(super) ended: i64,
    /// What a poor source would lose of it.
    pub(crate) loss: Option<Loss>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Loss {
    Args,
    OneArgument,
    Result,
    Agent,
    Time,
    FailureFlag,
    Return,
    Call,
    CallAndName,
}

pub(crate) const LOSSES: [Loss; 9] = {
    use Loss::*;
    [Args, OneArgument, Result, Agent, Time, FailureFlag, Return, Call, CallAndName]
};

#[derive(Default)]
pub(crate) struct Story {
    /// In the order that they started.
    pub(crate) acts: Vec<Act>,
    runs: usize,
}

impl Story {
    /// The acts of one batch all start before any of them returns.
    pub(crate) fn draw(batches: &[Vec<u128>], runs: usize) -> Self {
        let (mut story, mut clock) = (Self { acts: Vec::new(), runs }, 0);
        // Chance alone would hardly ever draw the same arguments twice.
        let is_stuck = batches.first().is_some_and(|batch| Dice(batch[0] >> 100).one_in(4));
        for (id, batch) in batches.iter().enumerate() {
            let mut dice = Dice(batch[0].reverse_bits());
            let (run, first) = (dice.below(runs), story.acts.len());
            for seed in batch {
                clock += dice.pick(&[1, 1, 2]);
                let mut act = Act::draw(&mut Dice(*seed), run, clock);
                if let Some(last) = story.acts.iter().rfind(|last| last.run == run && last.kind == Kind::Call)
                    && act.kind == Kind::Call
                    && is_stuck
                {
                    act.repeat(last, &mut dice);
                }
                story.add(act);
            }
            let mut calls: Vec<_> = story.acts[first..].iter_mut().filter(|act| act.kind == Kind::Call).collect();
            let turn = dice.one_in(2).then_some(Turn { id, calls: calls.len(), text: None });
            while !calls.is_empty() {
                clock += dice.pick(&[1, 1, 3]);
                let call = calls.remove(dice.below(calls.len()));
                (call.ended, call.turn) = (clock, turn.clone());
            }
        }
        story
    }

    /// Opens each run that has no message with one.
    pub(super) fn greet(&mut self) {
        for run in 0..self.runs {
            if !self.acts.iter().any(|act| act.run == run && matches!(act.kind, Kind::User | Kind::Assistant)) {
                let act = Act::draw(&mut Dice(0), run, -1 - run as i64);
                self.acts
                    .insert(0, Act { kind: Kind::Assistant, name: "", args: Json::Null, result: Json::Null, ..act });
            }
        }
    }

    fn add(&mut self, mut act: Act) {
        let earlier = self.acts.iter().filter(|other| other.run == act.run && other.kind == Kind::Call);
        act.position = (act.kind == Kind::Call).then(|| earlier.count());
        self.acts.push(act);
    }

    /// Each run, with those of its losses that are among `losses`.
    pub(crate) fn recorded(&self, losses: &[Loss]) -> Vec<Run> {
        (0..self.runs).map(|run| self.record(run, losses)).collect()
    }

    pub(super) fn tokens(&self, run: usize) -> u64 {
        self.acts.iter().filter(|act| act.run == run).count() as u64
    }

    pub(super) fn output(&self, run: usize) -> &Json {
        self.acts.iter().rfind(|act| act.run == run).map_or(&Json::Null, |act| &act.result)
    }

    fn record(&self, index: usize, losses: &[Loss]) -> Run {
        let mut run = Run::new(index.to_string());
        let acts = self.acts.iter().filter(|act| act.run == index);
        let mut events: Vec<_> = acts.flat_map(|act| [(act.started, act), (act.ended, act)]).collect();
        events.sort_by_key(|(time, _)| *time);
        events.dedup_by_key(|(time, _)| *time);
        let mut starts = Vec::new();
        for (now, act) in events {
            let loss = act.loss.filter(|loss| losses.contains(loss));
            let agent = (loss != Some(Loss::Agent)).then(|| act.agent.into());
            let time = (loss != Some(Loss::Time)).then_some(now * SECOND);
            let text = (loss != Some(Loss::Result)).then(|| act.text.into());
            match (act.kind, loss) {
                (Kind::Call, Some(Loss::Call | Loss::CallAndName)) => {
                    let tool = (loss == Some(Loss::Call)).then(|| act.name.into());
                    run.gaps.push(Gap { tool, reason: "a call was lost".into() });
                }
                (Kind::Call, _) if now == act.started => {
                    starts.push(now);
                    run.start(Call { agent, started: time, ended: time.map(|_| act.ended * SECOND), ..act.call(loss) });
                }
                (Kind::Call, _) => run.finish(starts.binary_search(&act.started).unwrap()),
                (Kind::Step, _) => run.step(Step { kind: StepKind::Retrieval, name: act.name.into(), agent, time }),
                (Kind::User, _) => run.say(Message { role: Role::User, text, agent, time }),
                (Kind::Assistant, _) => run.say(Message { role: Role::Assistant, text, agent, time }),
            }
        }
        if run.gaps.is_empty() {
            run.usage.total_tokens = Some(self.tokens(index));
            run.usage.cost_usd = format!("{}e-1", self.tokens(index)).parse().ok();
            run.output = payload(self.output(index));
        }
        run
    }
}

impl Act {
    fn draw(dice: &mut Dice, run: usize, now: i64) -> Self {
        let loss = dice.one_in(2).then(|| dice.pick(&LOSSES));
        let kind = if dice.one_in(4) { dice.pick(&[Kind::Step, Kind::User, Kind::Assistant]) } else { Kind::Call };
        let mut act = Self {
            kind,
            run,
            position: None,
            name: "",
            args: Json::Null,
            result: Json::Null,
            text: dice.pick(&[
                "Hello.",
                "Is #k1, or (k2), paid?",
                "It is 7: k3 was paid.",
                "k3 was void, k12 was paid",
            ]),
            payloads: Default::default(),
            outcome: Outcome::Succeeded,
            flagged: Outcome::Succeeded,
            agent: dice.pick(&["ann", "ann", "bob"]),
            turn: None,
            started: now,
            ended: now,
            loss,
        };
        if matches!(kind, Kind::Call | Kind::Step) {
            act.name = dice.pick(&["pay", "pay", "get_a", "get_a", "get_b", "mcp__shop__pay"]);
        }
        if kind == Kind::Call {
            act.outcome = dice.pick(&[Outcome::Succeeded, Outcome::Succeeded, Outcome::Failed, Outcome::Refused]);
            act.flagged = act.outcome;
            [act.args, act.result] = [(); 2].map(|()| {
                let mut record = draw_record(dice);
                record["items"] = (0..=dice.below(2)).map(|_| draw_record(dice)).collect();
                record
            });
            act.args["note"] = dice.pick(&["k3 was paid", "k3 was", "was void k12", "was k3"]).into();
            // A tool answers about what it was asked about.
            for field in ["id", "token"] {
                act.result[field] = act.args[field].clone();
            }
            act.payloads = [&act.args, &act.result].map(payload);
        }
        act
    }

    /// Most often makes this the same call as `last`, and then mostly with the same result.
    fn repeat(&mut self, last: &Self, dice: &mut Dice) {
        if dice.one_in(5) {
            return;
        }
        let items = if dice.one_in(3) { self.result["items"].take() } else { last.result["items"].clone() };
        (self.name, self.args, self.result) = (last.name, last.args.clone(), last.result.clone());
        self.result["items"] = items;
        self.payloads = [&self.args, &self.result].map(payload);
    }

    fn call(&self, loss: Option<Loss>) -> Call {
        let [args, result] = self.payloads.clone();
        let call = Call { args, result, outcome: self.flagged, turn: self.turn.clone(), ..Call::new(self.name) };
        match loss {
            Some(Loss::Args) => Call { args: Payload::Unrecorded, ..call },
            Some(Loss::OneArgument) => Call { args: payload(&json!({"status": self.args["status"]})), ..call },
            Some(Loss::Result) => Call { result: Payload::Unrecorded, ..call },
            // Only a recorded result can show a refusal, so an open outcome never hides one.
            _ if self.flagged == Outcome::Refused => call,
            Some(Loss::FailureFlag) => Call { outcome: Outcome::Returned, ..call },
            Some(Loss::Return) => Call { outcome: Outcome::Pending, result: Payload::Unrecorded, ..call },
            _ => call,
        }
    }
}

/// Every field is always there but `n`, which is now and then absent or no number.
pub(super) fn draw_record(dice: &mut Dice) -> Json {
    let mut record = json!({
        "id": dice.among(json!([7, 7, "7"])),
        "status": dice.pick(&["paid", "paid", "void"]),
        "token": dice.pick(&["k1", "k1", "k2", "k2", "k3", ""]),
    });
    if !dice.one_in(12) {
        record["n"] = dice.among(json!([1, 1, 1, 1, 2, 2, 2, 3, 3, -1, "1"]));
    }
    record
}

fn payload(json: &Json) -> Payload {
    Payload::Value(value(&json.to_string()))
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.acts.iter().try_for_each(
            |Act { kind, run, name, args, result, text, outcome, agent, turn, started, ended, loss, .. }| {
                let turn = turn.as_ref().map(|turn| turn.id);
                write!(
                    f,
                    "\n{started}-{ended}s run {run} turn {turn:?} {agent} {kind:?} {name} {outcome:?} loss {loss:?}"
                )?;
                write!(f, "\n    {args} -> {result} {text:?}")
            },
        )
    }
}
