//! Puts the facts of a run's traces together. The order of the input never matters.

mod timeline;
mod tree;
mod turns;

use upheld_model::text::{counted, listed, safe};
use upheld_model::{Gap, Needs, Number, Payload, Run, Text, Usage, limits};

use self::tree::Node;
use super::Trace;
use super::batch::{Activity, ModelCall, Part, Stored};
use super::dialects::DIALECTS;
use crate::Recording;

pub(crate) fn assemble(traces: &[Trace], needs: &Needs) -> Recording {
    let nodes = tree::nodes(traces);
    let mut run = Run::new(id(traces, &nodes));
    run.gaps.extend(traces.iter().filter_map(|trace| trace.damage.as_deref().cloned()));
    if nodes.iter().filter(|node| node.tool_call().is_some()).nth(limits::CALLS).is_some() {
        run.gaps.push(Gap { tool: None, reason: format!("the run has more than {} calls, the limit", limits::CALLS) });
    } else {
        let turns = turns::find(&nodes, &mut run.gaps);
        timeline::tell(&nodes, &turns, needs, &mut run);
    }
    run.usage = usage(&nodes);
    if needs.output {
        run.output = last_answer(&nodes).map(Payload::from_text).unwrap_or_default();
    }
    Recording { run, format: format(&nodes), traces: traces.len(), missing: missing(&nodes), ..Recording::default() }
}

/// The id of the trace that started first, or of the conversation that joined several.
fn id(traces: &[Trace], nodes: &[Node<'_>]) -> Text {
    let Some(first) = nodes.first().and_then(|node| traces.get(node.trace)) else { return Text::default() };
    let is_shared = |conversation: &&str| traces.iter().all(|trace| trace.conversation() == Some(conversation));
    let conversation = (traces.len() > 1).then(|| first.conversation().filter(is_shared)).flatten();
    conversation.map_or_else(|| first.id.clone(), Text::from)
}

fn usage(nodes: &[Node<'_>]) -> Usage {
    let calls = || nodes.iter().filter_map(|node| Some((node.model_call()?, node)));
    let count = calls().count() as u64;
    if count == 0 {
        return Usage::default();
    }
    let total = |tokens: fn(&ModelCall) -> Option<u32>| calls().map(|(call, _)| tokens(call).map(u64::from)).sum();
    let (input_tokens, output_tokens): (Option<u64>, _) =
        (total(|call| call.input_tokens), total(|call| call.output_tokens));
    let mut costs = calls().map(|(call, node)| node.batch().some_text(call.cost)?.parse::<Number>().ok());
    Usage {
        model_calls: Some(count),
        input_tokens,
        output_tokens,
        total_tokens: input_tokens.zip(output_tokens).map(|(input, output)| input + output),
        cost_usd: costs.try_fold(Number::ZERO, |total, cost| Some(&total + &cost?)),
    }
}

/// What the last model call said, leaving aside those made inside a tool.
fn last_answer<'t>(nodes: &[Node<'t>]) -> Option<&'t str> {
    let (call, node) =
        nodes.iter().rev().find_map(|node| Some((node.model_call().filter(|_| !node.is_in_tool)?, node)))?;
    node.batch().parts(call.parts).iter().find_map(|part| match part {
        Part::Assistant(text) => Some(node.batch().text(*text)),
        _ => None,
    })
}

fn format(nodes: &[Node<'_>]) -> Text {
    let mut is_seen = [false; DIALECTS.len()];
    for node in nodes {
        let dialect = match node.fact.activity {
            Activity::Tool(call) => call.dialect,
            Activity::Model(call) => call.dialect,
            Activity::Step { .. } | Activity::Other => continue,
        };
        is_seen.get_mut(usize::from(dialect)).into_iter().for_each(|seen| *seen = true);
    }
    let mut names = DIALECTS.iter().zip(is_seen).filter(|(_, seen)| *seen).map(|(dialect, _)| dialect.name);
    let first = Text::new_static(names.next().unwrap_or("OpenTelemetry"));
    names.fold(first, |names, name| format!("{names}, {name}").into())
}

fn missing(nodes: &[Node<'_>]) -> Vec<String> {
    let calls = nodes.iter().filter_map(|node| Some((node.tool_call()?, node)));
    let bare: Vec<_> = calls.filter(|(call, _)| matches!(call.args, Stored::Unrecorded)).collect();
    let Some(dialect) = bare.first().and_then(|(call, _)| DIALECTS.get(usize::from(call.dialect))) else {
        return Vec::new();
    };
    let tools: indexmap::IndexSet<_> = bare.iter().map(|(call, node)| safe(node.batch().text(call.tool))).collect();
    let (count, tools) = (counted(bare.len(), "call"), listed(tools, ", "));
    vec![format!("the arguments of {count} ({tools}) were not recorded: {}", dialect.content_setting)]
}
