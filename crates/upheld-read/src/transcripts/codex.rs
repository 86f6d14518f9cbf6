//! Codex's rollout logs. A call is a `response_item`, and `event_msg` records may tell of it again.

use foldhash::{HashMap, HashSet};
use upheld_model::{Text, Usage};

use super::log::Label;
use super::messages;
use super::script::{Event, Script};
use super::tree::{Node, Tree};
use crate::InputFormat;

pub(super) const FORMAT: InputFormat = InputFormat { name: "codex", title: "Codex log" };

/// How the text starts that Codex writes in the user's name.
const INJECTED: &[&str] = &[
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<turn_aborted>",
    "<user_shell_command>",
    "<subagent_notification>",
    "<skill>",
];

/// Reads a line of a log, if that is what this is.
pub(super) fn line<'a>(line: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> Option<Label> {
    let payload = line.get("payload")?;
    let mut label = Label::default();
    match &*line.word("type") {
        "session_meta" => {
            label.session = payload.name(&["id"]);
            script.events.extend(payload.name(&["cwd"]).map(Event::Folder));
        }
        "turn_context" => script.events.extend(payload.name(&["cwd"]).map(Event::Folder)),
        "response_item" => {
            script.push(Event::Scene { sub_agent: None, time: line.time() });
            let is_injected = payload.word("role") == "user" && messages::starts_with_any(payload, INJECTED);
            let kind = payload.word("type");
            if !is_injected && !messages::item(payload, script) && messages::hints_at_calls(&kind) {
                script.unread(&kind);
            }
        }
        "event_msg" if payload.word("type") == "token_count" => script.events.extend(totals(payload)),
        "event_msg" => echo(line, payload, script),
        "compacted" | "world_state" | "inter_agent_communication" | "inter_agent_communication_metadata" => {}
        _ => return None,
    }
    script.format = Some(&FORMAT);
    Some(label)
}

fn totals(event: Node<'_, '_>) -> Option<Event<'static>> {
    let info = event.get("info")?.raw;
    let totals = Tree::of(info).ok()?.root(info).get("total_token_usage")?.raw;
    let tree = Tree::of(totals).ok()?;
    let count = |key| tree.root(totals).count(&[key]);
    let usage =
        Usage { input_tokens: count("input_tokens"), output_tokens: count("output_tokens"), ..Usage::default() };
    Some(Event::Totals(Box::new(usage)))
}

fn echo<'a>(line: Node<'_, 'a>, event: Node<'_, 'a>, script: &mut Script<'_, 'a>) {
    let record = event.get("item").filter(|_| event.word("type") == "item_completed").unwrap_or(event);
    let target = record.get("invocation").unwrap_or(record);
    let (tool, args) = match &*record.word("type") {
        "exec_command_end" | "CommandExecution" if record.word("source") == "user_shell" => return,
        "exec_command_end" | "CommandExecution" => ("exec_command".into(), None),
        "patch_apply_end" | "FileChange" => ("apply_patch".into(), None),
        "mcp_tool_call_end" | "McpToolCall" => {
            (format!("mcp__{}__{}", target.word("server"), target.word("tool")).into(), target.get("arguments"))
        }
        "dynamic_tool_call_response" | "DynamicToolCall" => (Text::new(record.word("tool")), record.get("arguments")),
        "web_search_end" | "WebSearch" => ("web_search".into(), record.get("action")),
        "Extension" if record.has("query") => ("web_search".into(), record.get("action")),
        "image_generation_end" | "ImageGeneration" => ("image_generation".into(), record.get("revised_prompt")),
        "view_image_tool_call" | "ImageView" => ("view_image".into(), None),
        _ => return,
    };
    let result = record.any(&["result", "aggregated_output", "stdout", "content_items"]);
    let failed = record.flag("success") == Some(false)
        || record.get("exit_code").is_some_and(|code| code.raw.text() != "0")
        || matches!(&*record.word("status"), "failed" | "declined")
        || record.get("result").is_some_and(is_mcp_error);
    let id = record.name(&["call_id", "id"]);
    let mut request = script.request_of(id.clone(), tool, args);
    if let Some(words) = record.get("command").filter(|_| script.needs.args.contains(&request.tool)) {
        request.args = upheld_model::Payload::from_text(&format!("{{\"command\":{}}}", words.raw.text()));
    }
    script.push(Event::Scene { sub_agent: None, time: line.time() });
    script.push(Event::Echo(Box::new((request, script.answer_of(id, result, Some(failed))))));
}

fn is_mcp_error(result: Node<'_, '_>) -> bool {
    let Ok(tree) = Tree::of(result.raw) else { return false };
    let result = tree.root(result.raw);
    result.has("Err") || result.flag("isError") == Some(true) || result.get("Ok").is_some_and(is_mcp_error)
}

fn take_one(count: &mut usize) -> bool {
    std::mem::replace(count, count.saturating_sub(1)) > 0
}

/// Leaves one record of each call. An echo lends its outcome to the call's own record, or else stands as the call,
/// as it does for a tool that a program called.
pub(super) fn drop_repeats(events: &mut Vec<Event<'_>>) {
    let (mut requested, mut outcomes) = (HashSet::default(), HashMap::default());
    // The item of a hosted tool often lacks the id that its echo has, so the two are matched by tool and count.
    let mut hosted: HashMap<Text, usize> = HashMap::default();
    for event in events.iter() {
        match event {
            Event::Request(request) if matches!(&*request.tool, "web_search" | "image_generation") => {
                *hosted.entry(request.tool.clone()).or_default() += 1;
            }
            Event::Request(request) => requested.extend(request.id.clone()),
            Event::Echo(echo) => outcomes.extend(echo.0.id.clone().zip(echo.1.failed)),
            _ => {}
        }
    }
    let mut unanswered: HashMap<Text, usize> = HashMap::default();
    events.retain_mut(|event| match event {
        Event::Request(request) => {
            request.id.iter().for_each(|id| *unanswered.entry(id.clone()).or_default() += 1);
            true
        }
        Event::Echo(echo) => {
            echo.0.id.clone().is_none_or(|id| requested.insert(id))
                && !hosted.get_mut(&echo.0.tool).is_some_and(take_one)
        }
        Event::Answer(answer) => {
            let Some(id) = &answer.id else { return true };
            answer.failed = outcomes.get(id).copied().or(answer.failed);
            // A running tool may send more output under its id.
            unanswered.get_mut(id).is_none_or(take_one)
        }
        _ => true,
    });
}
