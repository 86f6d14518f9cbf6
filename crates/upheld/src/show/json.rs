//! A run as JSON. `docs/cli.md` specifies it.

use std::io;

use serde::Serialize;
use upheld_model::{Gap, Outcome, Usage, Value};
use upheld_read::Recording;

use crate::render::json;

#[derive(Serialize)]
struct RunRow<'a> {
    id: &'a str,
    source: &'a str,
    index: usize,
    format: &'a str,
    traces: usize,
    usage: &'a Usage,
    calls: Vec<CallRow<'a>>,
    output: Option<&'a Value>,
    gaps: &'a [Gap],
    missing: &'a [String],
}

#[derive(Serialize)]
struct CallRow<'a> {
    tool: &'a str,
    args: Option<&'a Value>,
    result: Option<&'a Value>,
    outcome: Outcome,
    agent: Option<&'a str>,
    turn: Option<usize>,
}

pub(super) fn to_bytes(recording: &Recording) -> io::Result<Vec<u8>> {
    let run = &recording.run;
    let calls = run.calls().iter().map(|call| CallRow {
        tool: &call.tool,
        args: call.args.value(),
        result: call.result.value(),
        outcome: call.outcome,
        agent: call.agent.as_deref(),
        turn: call.turn.as_ref().map(|turn| turn.id),
    });
    json::to_bytes(&RunRow {
        id: &run.id,
        source: &recording.source,
        index: recording.index,
        format: &recording.format,
        traces: recording.traces,
        usage: &run.usage,
        calls: calls.collect(),
        output: run.output.value(),
        gaps: &run.gaps,
        missing: &recording.missing,
    })
}
