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
mod vercel;

use self::keeper::{Keeper, ToolSpan};
use super::Span;
use super::batch::{Activity, Batch, Fact};
use crate::Options;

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

/// Adds the fact of a span or log record, and gives its position. `follows_tool` tells that a tool span of the same
/// trace has been seen.
pub(crate) fn keep(span: &Span<'_>, follows_tool: bool, batch: &mut Batch, options: &Options) -> Result<usize, String> {
    let mut keeper = Keeper { batch, options, follows_tool, dialect: 0, agent: None };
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
    let (conversation, named_agent) = (best(span, conversation_rank), best(span, agent_rank));
    let (conversation, agent) = (batch.keep_some(conversation), agent.unwrap_or_else(|| batch.keep_some(named_agent)));
    let Span { id, parent, start, end, .. } = *span;
    let (activity, line) = (activity.unwrap_or(Activity::Other), span.line as u32);
    batch.facts.push(Fact { id, parent, start, end, conversation, agent, line, activity });
    Ok(batch.facts.len() - 1)
}

fn best<'a>(span: &Span<'a>, rank: impl Fn(&str) -> Option<u8>) -> Option<std::borrow::Cow<'a, str>> {
    let ranked = span.attributes.iter().filter_map(|(key, value)| Some((rank(key)?, value.text()?)));
    ranked.filter(|(_, text)| !text.is_empty()).min().map(|(_, text)| text)
}

fn conversation_rank(key: &str) -> Option<u8> {
    match key {
        "gen_ai.conversation.id" => Some(0),
        "session.id" | "gcp.vertex.agent.session_id" => Some(1),
        _ => {
            let own = key.strip_prefix("ai.telemetry.metadata.");
            match own.or_else(|| key.strip_prefix("traceloop.association.properties."))? {
                "conversationId" | "conversation_id" | "threadId" | "thread_id" => Some(2),
                "sessionId" | "session_id" => Some(3),
                _ => None,
            }
        }
    }
}

fn agent_rank(key: &str) -> Option<u8> {
    match key {
        "gen_ai.agent.name" => Some(0),
        "agent.name" | "agent_name" | "ai.telemetry.functionId" => Some(1),
        _ => None,
    }
}
