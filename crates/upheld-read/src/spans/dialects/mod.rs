//! The conventions that give spans a meaning. Each is one file, and one entry of [`DIALECTS`].

mod adk;
mod events;
mod genai;
mod keeper;
mod mapped;
mod mcp;
mod openinference;
mod openllmetry;
mod pydantic;
mod python;
mod strands;
mod strangers;
mod vercel;

use std::borrow::Cow;

use upheld_model::Nanos;

use self::keeper::{Keeper, ToolSpan};
use super::batch::{Activity, Batch, Fact};
use super::{Span, SpanId};
use crate::Options;
use crate::field::Field;

pub(super) struct Dialect {
    pub(super) name: &'static str,
    /// How to have arguments and results recorded.
    pub(super) content_setting: &'static str,
    read: fn(&Span<'_>, &mut Keeper<'_>) -> Reading,
}

/// `None` for a span that is not the dialect's own. It fails with the reason for one that contradicts itself.
type Reading = Result<Option<Activity>, String>;

/// The first that knows a span reads it, so those that build on the GenAI conventions come before them.
pub(super) const DIALECTS: [Dialect; 9] = [
    mapped::DIALECT,
    openinference::DIALECT,
    vercel::DIALECT,
    mcp::DIALECT,
    adk::DIALECT,
    openllmetry::DIALECT,
    strands::DIALECT,
    pydantic::DIALECT,
    genai::DIALECT,
];

/// What the latest spans of one trace have shown, which spares reading histories that add nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Seen {
    has_tool_call: bool,
    /// The start of the earliest model call whose input was read.
    first_history: Option<Nanos>,
}

/// Adds the fact of a span or log record, and gives its position.
pub(crate) fn keep(span: &Span<'_>, seen: &mut Seen, batch: &mut Batch, options: &Options) -> Result<usize, String> {
    // Histories are most of a trace's bytes. Beside tool spans, only the first can tell of other calls.
    let is_first = seen.first_history.is_none_or(|first| span.start <= first);
    let wants_input = options.needs.messages || !seen.has_tool_call || is_first;
    let mut keeper = Keeper { batch, options, wants_input, dialect: 0, agent: None };
    let mut activity = None;
    if span.is_log {
        keeper.dialect = DIALECTS.len() as u8 - 1;
        activity = events::log(span, &mut keeper);
    } else {
        for (dialect, position) in DIALECTS.iter().zip(0..) {
            keeper.dialect = position;
            activity = (dialect.read)(span, &mut keeper)?;
            if activity.is_some() {
                break;
            }
        }
    }
    let agent = keeper.agent;
    let (conversation, named_agent) = (conversation(span), agent_name(span));
    // One MCP session may serve many conversations, so it stands for one only where no agent is traced above it.
    let conversation =
        conversation.or_else(|| span.attributes.text("mcp.session.id").filter(|_| !span.parent.is_given()));
    let (conversation, agent) = (batch.keep_some(conversation), agent.unwrap_or_else(|| batch.keep_some(named_agent)));
    let Span { mut id, mut parent, start, mut end, .. } = *span;
    // Logfire announces a span that has started by a child of it.
    if span.attributes.is("logfire.span_type", "pending_span") && parent.is_given() {
        let above = span.attributes.text("logfire.pending_parent_id").unwrap_or_default();
        (id, parent, end) = (parent, SpanId::parse(&above), 0);
    }
    let (activity, line) = (activity.unwrap_or_else(|| strangers::read(span, batch)), span.line as u32);
    match activity {
        Activity::Tool(_) => seen.has_tool_call = true,
        Activity::Model(call) if is_first && (call.input.is_some() || call.is_history_cut) => {
            seen.first_history = Some(start);
        }
        _ => {}
    }
    batch.facts.push(Fact { id, parent, start, end, conversation, agent, line, activity });
    Ok(batch.facts.len() - 1)
}

fn agent_name<'a>(span: &Span<'a>) -> Option<Cow<'a, str>> {
    let attributes = &span.attributes;
    let standard = attributes.text("gen_ai.agent.name").or_else(|| attributes.text("agent.name"));
    standard.or_else(|| attributes.text("agent_name")).or_else(|| attributes.text("ai.telemetry.functionId"))
}

/// The id of the best rank, and the least of those.
fn conversation<'a>(span: &Span<'a>) -> Option<Cow<'a, str>> {
    let attributes = &span.attributes;
    let mut best: Option<(u8, Cow<'a, str>)> = None;
    let mut offer = |rank, id: Field<'a>| {
        let offered = id.text().filter(|id| !id.is_empty()).map(|id| (rank, id));
        best = best.take().into_iter().chain(offered).min();
    };
    attributes.values("gen_ai.conversation.id").for_each(|id| offer(0, id));
    attributes.values("session.id").for_each(|id| offer(1, id));
    attributes.values("gcp.vertex.agent.session_id").for_each(|id| offer(1, id));
    let mut offer_own = |(name, id)| match name {
        "conversationId" | "conversation_id" | "threadId" | "thread_id" => offer(2, id),
        "sessionId" | "session_id" => offer(3, id),
        _ => {}
    };
    attributes.under("ai.telemetry.metadata.").for_each(&mut offer_own);
    attributes.under("traceloop.association.properties.").for_each(offer_own);
    best.map(|(_, id)| id)
}
