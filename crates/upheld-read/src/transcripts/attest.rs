//! Attest's trace JSON. Version 2 added failures; in version 1 a call has merely returned.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use upheld_model::json::{JsonError, JsonErrorKind, Kind, Raw};
use upheld_model::text::safe;
use upheld_model::{
    Call, Gap, Nanos, Needs, Outcome, Payload, Run, Spent, Step, StepKind, Text, Turn, Usage, Value, limits,
};

use super::{Origin, asks_for_tools};
use crate::field::Field;
use crate::members::Members;
use crate::{InputFormat, Recording};

pub(super) const FORMAT: InputFormat = InputFormat { name: "attest", title: "Attest trace JSON" };

const NANOS_PER_MILLI: Nanos = 1_000_000;

pub(super) fn recognises(document: &Members<'_>) -> bool {
    let has_steps = document.get("steps").is_some_and(|steps| steps.kind() == Kind::Array);
    has_steps && (document.get("trace_id").is_some() || document.get("schema_version").is_some())
}

pub(super) fn read(document: &Members<'_>, needs: &Needs, origin: Origin<'_>) -> Result<Recording, JsonError> {
    let (format, returned) = match document.get("schema_version").map_or("1", Raw::unquoted) {
        "1" | "1.0" => ("Attest trace v1", Outcome::Returned),
        "2" | "2.0" => ("Attest trace v2", Outcome::Succeeded),
        other => return Err(invalid(format!("`schema_version` is {}, and only 1 and 2 are known", safe(other)))),
    };
    let run = Run::new(document.text("trace_id").unwrap_or_default());
    let mut reader = Reader { run, needs, origin, returned, models: Vec::new(), bare_calls: 0 };
    let spent = reader.trace(document, 0).map_err(|error| invalid(format!("invalid Attest trace: {error}")))?;

    let Reader { mut run, models, bare_calls, .. } = reader;
    run.spent_at_least = spent;
    run.usage = usage(&document.object("metadata"), &models);
    if let Some(output) = document.get("output").filter(|_| needs.output) {
        let parts = document.object("output");
        let answer = parts.get("structured").or_else(|| parts.get("message")).unwrap_or(output);
        run.output = Field::Json(answer).payload();
    }
    let mut missing = Vec::new();
    if returned == Outcome::Returned {
        missing.push("a version 1 trace cannot say that a call failed: record version 2".to_owned());
    }
    missing.extend((bare_calls > 0).then(|| "some calls have no arguments: record each step's `args`".to_owned()));
    Ok(Recording { run, format: format.into(), traces: 1, missing, ..Recording::default() })
}

struct Reader<'r> {
    run: Run,
    needs: &'r Needs,
    origin: Origin<'r>,
    /// The outcome of a call with no error.
    returned: Outcome,
    /// The input and output tokens of each model call.
    models: Vec<[Option<u64>; 2]>,
    bare_calls: usize,
}

/// The calls of one trace that have started and not yet returned.
#[derive(Default)]
struct Open {
    /// By end time, and then position.
    calls: BinaryHeap<Reverse<(Option<Nanos>, usize)>>,
    /// The model call that asked for them, if it says that it did.
    turn: Option<usize>,
}

impl Reader<'_> {
    /// Gives the least that the trace spent. Its stated totals may or may not cover its sub-traces.
    fn trace(&mut self, trace: &Members<'_>, depth: usize) -> Result<Spent, JsonError> {
        if depth >= limits::NESTING {
            return Err(JsonError { kind: JsonErrorKind::TooDeep, offset: 0 });
        }
        let agent = trace.text("agent_id").map(Text::from);
        let mut open = Open::default();
        let steps = trace.only("steps")?.ok_or_else(|| invalid("a `sub_trace` has no `steps`".to_owned()))?;
        let (mut position, mut spent) = (0, Spent::default());
        let mut census = super::Census::new(&steps.cursor());
        steps.cursor().array(|cursor| {
            census.add_item()?;
            let in_step = |error| invalid(format!("in step {position}, {error}"));
            let (step, models) = (Members::read(cursor).map_err(in_step)?, self.models.len());
            self.step(&step, agent.as_ref(), &mut open).map_err(in_step)?;
            spent.add(self.models.get(models).into_iter().flatten().flatten().copied(), None);
            if let Some(inner) = step.only("sub_trace").map_err(in_step)?.filter(|own| own.kind() != Kind::Null) {
                let inner = Members::of(inner).map_err(|_| in_step(invalid("`sub_trace` is no object".to_owned())))?;
                let inner = self.trace(&inner, depth + 1)?;
                spent.add([inner.tokens], Some(&inner.cost_usd));
            }
            position += 1;
            Ok(())
        })?;
        self.end_turn(&mut open);
        let stated = usage(&trace.object("metadata"), &[]);
        Ok(Spent {
            tokens: spent.tokens.max(stated.total_tokens.unwrap_or(0)),
            cost_usd: spent.cost_usd.max(stated.cost_usd.unwrap_or_default()),
        })
    }

    fn step(&mut self, step: &Members<'_>, agent: Option<&Text>, open: &mut Open) -> Result<(), JsonError> {
        let text =
            |key| step.only(key)?.and_then(|raw| raw.string()).ok_or_else(|| invalid(format!("a step has no `{key}`")));
        let name = Text::from(text("name")?);
        let agent = step.text("agent_id").map(Text::from).or_else(|| agent.cloned());
        let kind = match &*text("type")? {
            "tool_call" => None,
            "llm_call" => Some(StepKind::Model),
            "retrieval" => Some(StepKind::Retrieval),
            "agent_call" => Some(StepKind::Agent),
            other => return Err(invalid(format!("a step has the unknown type `{}`", safe(other)))),
        };
        let time = nanos(step, "started_at_ms");
        if kind == Some(StepKind::Model) {
            self.end_turn(open);
            self.model_call(&step.object("result"), open);
        } else if open.turn.is_none() {
            self.finish_before(time, open);
        }
        match kind {
            None => self.tool_call(step, Call { agent, started: time, ..Call::new(name) }, open)?,
            Some(kind) if self.needs.steps.contains(&name) => self.run.step(Step { kind, name, agent, time }),
            Some(_) => {}
        }
        Ok(())
    }

    fn model_call(&mut self, result: &Members<'_>, open: &mut Open) {
        let asked = result.get("finish_reasons").is_some_and(|reasons| asks_for_tools(reasons.text()));
        open.turn = asked.then_some(self.models.len());
        self.models.push(["input_tokens", "output_tokens"].map(|key| Field::Json(result.get(key)?).count()));
    }

    fn tool_call(&mut self, step: &Members<'_>, mut call: Call, open: &mut Open) -> Result<(), JsonError> {
        if self.run.calls().len() >= limits::CALLS {
            return Err(invalid(crate::runaway::too_many_calls()));
        }
        let (source, line) = self.origin;
        let payload =
            |field: Option<Field<'_>>| field.map_or(Payload::Unrecorded, Field::payload).found_at(source, line);
        let args = step.only("args")?.filter(|args| args.kind() != Kind::Null).map(Field::Json);
        let result = step.only("result")?.filter(|_| self.needs.results.contains(&call.tool)).map(Field::Json);
        self.bare_calls += usize::from(args.is_none());
        call.args = payload(args.filter(|_| self.needs.args.contains(&call.tool)));
        call.result = payload(result);
        if self.needs.result_text && !matches!(call.result.value(), Some(Value::String(_))) {
            call.result_text = result.and_then(Field::text).map(Text::from);
        }
        let has_error = step.get("error").is_some_and(|error| !matches!(error.text(), "false" | "\"\""));
        super::script::set_error(&mut call, step.get("error").filter(|_| has_error), self.needs);
        call.outcome = if has_error { Outcome::Failed } else { self.returned };
        call.ended = nanos(step, "ended_at_ms");
        open.calls.push(Reverse((call.ended, self.run.start(call))));
        Ok(())
    }

    /// Calls follow one another unless their times overlap by more than their rounding.
    fn finish_before(&mut self, time: Option<Nanos>, open: &mut Open) {
        while let Some(&Reverse((end, position))) = open.calls.peek() {
            if end.zip(time).is_some_and(|(end, time)| end - NANOS_PER_MILLI > time) {
                break;
            }
            open.calls.pop();
            self.run.finish(position);
        }
    }

    fn end_turn(&mut self, open: &mut Open) {
        if let Some(id) = open.turn.take() {
            let turn = Turn { id, calls: open.calls.len(), text: None };
            if turn.calls == 0 && self.run.gaps.is_empty() {
                let reason = "a model call ended by asking for tools, but no step shows them".to_owned();
                self.run.gaps.push(Gap { tool: None, reason });
            }
            for Reverse((_, position)) in &open.calls {
                self.run.calls_mut().get_mut(*position).into_iter().for_each(|call| call.turn = Some(turn.clone()));
            }
        }
        self.finish_before(None, open);
    }
}

fn usage(metadata: &Members<'_>, models: &[[Option<u64>; 2]]) -> Usage {
    let stated = |key| metadata.get(key).map(Field::Json);
    let total = |side: usize| {
        let mut counts = models.iter().map(|tokens| tokens.get(side).copied().flatten());
        counts.try_fold(0, |total: u64, count| total.checked_add(count?)).filter(|_| !models.is_empty())
    };
    let (input_tokens, output_tokens) = (total(0), total(1));
    Usage {
        model_calls: Some(models.len() as u64).filter(|count| *count > 0),
        input_tokens,
        output_tokens,
        total_tokens: stated("total_tokens")
            .and_then(Field::count)
            .or_else(|| input_tokens?.checked_add(output_tokens?)),
        cost_usd: stated("cost_usd").and_then(Field::number),
    }
}

fn nanos(step: &Members<'_>, key: &str) -> Option<Nanos> {
    Nanos::try_from(Field::Json(step.get(key)?).count()?).ok()?.checked_mul(NANOS_PER_MILLI)
}

fn invalid(message: String) -> JsonError {
    JsonError { kind: JsonErrorKind::Shape(message.into()), offset: 0 }
}
