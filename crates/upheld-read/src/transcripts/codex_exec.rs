//! What `codex exec --json` prints. An item may be told when it starts, and is told again when it ends.

use upheld_model::{Call, Gap, Payload, Role, Text, Usage, Value};

use super::codex::FORMAT;
use super::log::Label;
use super::script::{Event, Script, outcome, set_result};
use super::tree::Node;

/// Reads a line, if that is what this is.
pub(super) fn line<'a>(line: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> Option<Label> {
    let mut label = Label::default();
    match &*line.word("type") {
        "thread.started" => {
            label.session = Some(line.name(&["thread_id"])?);
            script.lacks_prompt();
        }
        "turn.completed" => {
            // The figures are those of the whole thread so far.
            let count = |key| line.get("usage")?.count(&[key]);
            let (input_tokens, output_tokens) = (count("input_tokens"), count("output_tokens"));
            script.push(Event::Totals(Box::new(Usage { input_tokens, output_tokens, ..Usage::default() })));
        }
        "turn.started" | "turn.failed" | "item.plan.delta" | "request_user_input" => {}
        "error" if line.members().count() == 2 && line.has("message") => {}
        stage @ ("item.started" | "item.updated" | "item.completed") => item(line.get("item")?, stage, script),
        _ => return None,
    }
    script.mark(&FORMAT);
    Some(label)
}

fn item<'a>(item: Node<'_, 'a>, stage: &str, script: &mut Script<'_, 'a>) {
    let (kind, mut has_ended) = (item.word("type"), stage == "item.completed");
    let (tool, key): (Text, _) = match &*kind {
        "agent_message" if has_ended => {
            let text = Text::new(item.word("text"));
            return script.events.extend([Event::Message(Role::Assistant, Some(text.clone())), Event::Output(text)]);
        }
        // The list is told at each change, and once more at the end of the turn.
        "todo_list" if !has_ended => {
            has_ended = true;
            ("update_plan".into(), "items")
        }
        "agent_message" | "reasoning" | "plan" | "error" | "todo_list" => return,
        _ if stage == "item.updated" => return,
        "command_execution" => ("exec_command".into(), "command"),
        "file_change" => ("apply_patch".into(), "changes"),
        "web_search" => ("web_search".into(), "query"),
        "mcp_tool_call" => (format!("mcp__{}__{}", item.word("server"), item.word("tool")).into(), "arguments"),
        "collab_tool_call" => {
            let reason = "a sub-agent's calls are not in this output: give the rollout logs instead".to_owned();
            script.push(Event::Gap(Gap { tool: None, reason }));
            (Text::new(item.word("tool")), "prompt")
        }
        other => return script.unread(other),
    };
    let args = match item.get(key).filter(|_| key != "arguments" && script.needs.args.contains(&tool)) {
        Some(only) => Payload::from_text(&format!("{{{}:{}}}", Value::from(key), only.raw.text())),
        None => script.args(&tool, item.get(key)),
    };
    let mut call = Call { args, ..Call::new(tool) };
    let status = item.word("status");
    if has_ended && status != "in_progress" {
        let has_failed = matches!(&*status, "failed" | "declined")
            || item.has("error")
            || item.get("exit_code").is_some_and(|code| code.raw.text() != "0");
        call.outcome = outcome((has_failed || !status.is_empty()).then_some(has_failed));
        if let Some(result) = item.any(&["aggregated_output", "result", "error"]) {
            set_result(&mut call, result.raw.text(), script.needs);
        }
    }
    script.push(Event::Stage { id: item.name(&["id"]).unwrap_or_default(), call: Box::new(call), has_ended });
}
