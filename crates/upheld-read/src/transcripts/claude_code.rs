//! Claude Code's session logs, and its `stream-json` output.

use upheld_model::Usage;

use super::log::Label;
use super::messages::{self, Speaker};
use super::script::{Event, Script};
use super::tree::{Node, Tree};
use crate::InputFormat;

pub(super) const FORMAT: InputFormat = InputFormat { name: "claude-code", title: "Claude Code log" };

/// How the text starts that Claude Code writes in the user's name.
const INJECTED: &[&str] =
    &["<local-command-", "<system-reminder>", "<task-notification>", "<bash-std", "[Request interrupted by user"];

/// Reads a line of a log, if that is what this is.
pub(super) fn line<'a>(line: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> Option<Label> {
    let kind = line.word("type");
    let session = line.name(&["sessionId", "session_id"]);
    let is_message =
        matches!(&*kind, "user" | "assistant") && line.get("message").is_some_and(|own| own.has("content"));
    let is_bookkeeping = || {
        let is_logged = line.any(&["sessionId", "leafUuid"]).is_some() || (session.is_some() && line.has("uuid"));
        let is_streamed = session.is_some() && matches!(&*kind, "system" | "result");
        let holds_calls = line.any(&["messages", "tool_calls", "content", "tool", "args", "arguments"]).is_some()
            && !matches!(&*kind, "system" | "queue-operation");
        kind.starts_with("file-history-") || (!kind.is_empty() && !holds_calls && (is_logged || is_streamed))
    };
    if !is_message && !is_bookkeeping() {
        return None;
    }
    script.mark(&FORMAT);
    // A sub-agent's lines may also be relayed inside its parent's.
    let progress = line.get("data").filter(|data| data.word("type") == "agent_progress");
    let entry = progress.and_then(|data| data.get("message")).unwrap_or(line);
    let is_sidechain = progress.is_some() || line.flag("isSidechain") == Some(true) || line.has("parent_tool_use_id");
    if let Some(message) = entry.get("message").filter(|message| message.is_object()) {
        let name = || progress.unwrap_or(line).name(&["agentId", "parent_tool_use_id"]).unwrap_or("subagent".into());
        script.push(Event::Scene { sub_agent: is_sidechain.then(name), time: entry.time() });
        read_message(entry, message, script);
    }
    match &*kind {
        "system" if line.word("subtype") == "init" => script.lacks_prompt(),
        "result" => script.push(Event::Totals(Box::new(totals(line)))),
        _ => {}
    }
    script.events.extend(line.name(&["cwd"]).filter(|_| !is_sidechain).map(Event::Folder));
    Some(Label { session, id: entry.name(&["uuid"]), is_sidechain })
}

/// A streamed message states its tokens before it is complete, so the closing line's figures stand for all.
fn totals(result: Node<'_, '_>) -> Usage {
    let models = result.get("modelUsage").filter(|models| models.members().next().is_some());
    let total = |by_model: &[&str], overall: &[&str]| match models {
        // Unlike `usage`, it includes sub-agents.
        Some(models) => models
            .members()
            .try_fold(0_u64, |total, (_, model)| total.checked_add(sum(Tree::of(model).ok()?.root(model), by_model)?)),
        None => sum(result.get("usage")?, overall),
    };
    Usage {
        input_tokens: total(
            &["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"],
            &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
        ),
        output_tokens: total(&["outputTokens"], &["output_tokens"]),
        cost_usd: result.number("total_cost_usd"),
        ..Usage::default()
    }
}

fn sum(usage: Node<'_, '_>, keys: &[&str]) -> Option<u64> {
    keys.iter().filter_map(|key| usage.count(&[key])).reduce(u64::saturating_add)
}

fn read_message<'a>(entry: Node<'_, 'a>, message: Node<'_, 'a>, script: &mut Script<'_, 'a>) {
    let speaker = if entry.word("type") == "user" {
        let is_meta = ["isMeta", "isCompactSummary", "isSynthetic"].iter().any(|key| entry.flag(key) == Some(true));
        let has_results = message.list("content").any(|block| block.has("tool_use_id"));
        if is_meta || has_results || messages::starts_with_any(message, INJECTED) {
            Speaker::System
        } else {
            Speaker::User
        }
    } else if message.word("model") == "<synthetic>" {
        Speaker::System
    } else {
        script.push(Event::Reply(message.name(&["id"])));
        Speaker::Model
    };
    messages::message(message, speaker, script);
    if let Some(report) = entry.get("toolUseResult")
        && (report.count(&["totalToolUseCount"]) > Some(0) || report.word("status") == "async_launched")
    {
        script.push(Event::Delegated(report.name(&["agentId"])));
    }
}
