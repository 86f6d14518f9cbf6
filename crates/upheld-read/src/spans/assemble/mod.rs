//! Puts the facts of a run's traces together. The order of the input never matters.

mod acts;
mod arguments;
mod copies;
mod gaps;
mod logs;
mod merge;
mod programs;
mod recover;
mod timeline;
mod tree;
mod turns;
mod usage;

use upheld_model::text::{counted, listed, safe};
use upheld_model::{Gap, Needs, Payload, Run, Text, limits};

use self::tree::Node;
pub(super) use self::tree::nodes;
use self::turns::Turns;
use super::Trace;
use super::dialects::DIALECTS;
use super::messages::ANSWER_TOOLS;
use crate::{GroupBy, Options, Recording, runaway};

pub(crate) fn assemble(traces: &[Trace], options: &Options) -> Recording {
    let is_past_limit = |count: fn(&Trace) -> usize| traces.iter().map(count).sum::<usize>() > limits::CALLS;
    // Only the second count has to look at each span.
    if is_past_limit(Trace::spans) && is_past_limit(Trace::tool_spans) {
        let run = runaway::refused(traces.first().map(|trace| trace.id.clone()).unwrap_or_default());
        return Recording { run, format: format(&[]), traces: traces.len(), ..Recording::default() };
    }
    let (nodes, needs) = (nodes(traces), &options.needs);
    let mut run = Run::new(id(traces, &nodes));
    run.gaps.extend(traces.iter().filter_map(|trace| trace.damage.as_deref().cloned()));
    let found = turns::find(&nodes, &mut run.gaps);
    gaps::unanswered(&found, &mut run);
    gaps::control_flow(&nodes, &found, &mut run);
    gaps::in_programs(&nodes, &found, &mut run);
    gaps::strangers(&nodes, &found, &mut run);
    if options.group_by == GroupBy::Conversation {
        gaps::untied(&nodes, &found, &mut run);
    }
    if options.group_by != GroupBy::Trace {
        gaps::before_the_trace(&nodes, &found, &mut run);
    }
    if found.seats.len() + found.turns.iter().map(|turn| turn.past.len()).sum::<usize>() > limits::CALLS {
        run.gaps.push(Gap { tool: None, reason: runaway::too_many_calls() });
    } else {
        timeline::tell(&nodes, &found, needs, &mut run);
    }
    usage::add_up(&nodes, &mut run);
    if needs.output {
        run.output = last_answer(&nodes, &found).unwrap_or_default();
    }
    let missing = missing(&nodes, &run, needs);
    Recording { run, format: format(&nodes), traces: traces.len(), missing, ..Recording::default() }
}

/// The id of the trace that started first, or of the conversation that joined several.
fn id(traces: &[Trace], nodes: &[Node<'_>]) -> Text {
    let Some(first) = nodes.first().and_then(|node| traces.get(node.trace)) else { return Text::default() };
    let is_shared = |conversation: &&str| traces.iter().all(|trace| trace.conversation() == Some(conversation));
    let conversation = (traces.len() > 1).then(|| first.conversation().filter(is_shared)).flatten();
    conversation.map_or_else(|| first.id.clone(), Text::from)
}

/// What the last model call handed in or said, leaving aside those made inside a tool.
fn last_answer(nodes: &[Node<'_>], found: &Turns<'_>) -> Option<Payload> {
    let turn = found.turns.iter().rfind(|turn| nodes.get(turn.node).is_some_and(|node| !node.is_in_tool))?;
    let requests = found.requests.get(turn.requests.clone())?;
    match requests.iter().find(|request| ANSWER_TOOLS.contains(&request.tool)) {
        Some(answer) => Some(arguments::whole(answer.args)),
        None => turn.model.said().filter(|text| !text.is_empty()).map(|text| Payload::from_text(&text)),
    }
}

fn dialect(node: &Node<'_>) -> Option<usize> {
    node.tool_call().map(|call| call.dialect).or(node.model_call().map(|call| call.dialect)).map(usize::from)
}

fn format(nodes: &[Node<'_>]) -> Text {
    let seen = nodes.iter().filter_map(dialect).fold(0_u32, |seen, dialect| seen | 1 << dialect);
    let dialects = DIALECTS.iter().enumerate().filter(|(position, _)| seen >> position & 1 == 1);
    let mut names: Vec<_> = dialects.map(|(_, dialect)| dialect.name).collect();
    names.dedup();
    match names.as_slice() {
        [] => Text::new_static("OpenTelemetry"),
        [name] => Text::new_static(name),
        _ => names.join(", ").into(),
    }
}

fn missing(nodes: &[Node<'_>], run: &Run, needs: &Needs) -> Vec<String> {
    let is_bare = |call: &&upheld_model::Call| call.args == Payload::Unrecorded && needs.args.contains(&call.tool);
    let bare: Vec<_> = run.calls().iter().filter(is_bare).collect();
    let Some(first) = bare.first() else { return Vec::new() };
    let span = nodes.iter().find(|node| node.tool_call().is_some_and(|call| call.tool == first.tool));
    let setting = match span.and_then(Node::tool_call) {
        Some(call) if call.args.is_recorded() => "they were cut short, so raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
        _ => {
            let dialect = span.into_iter().chain(nodes).find_map(dialect).and_then(|dialect| DIALECTS.get(dialect));
            dialect.map_or("", |dialect| dialect.content_setting)
        }
    };
    let tools: indexmap::IndexSet<_> = bare.iter().map(|call| safe(&call.tool)).collect();
    let (count, tools) = (counted(bare.len(), "call"), listed(tools, ", "));
    vec![format!("the arguments of {count} ({tools}) were not recorded: {setting}")]
}
