//! The results of tau-bench and tau2-bench.

use upheld_model::{Role, Text, Usage};

use super::builder::Title;
use super::messages;
use super::script::{Event, Script};
use super::tree::Node;
use crate::InputFormat;

pub(super) const FORMAT: InputFormat = InputFormat { name: "tau-bench", title: "tau-bench results" };
pub(super) const FORMAT_2: InputFormat = InputFormat { name: "tau2", title: "tau2-bench results" };

/// Reads one trial of one task, if that is what this is.
pub(super) fn trial<'a>(trial: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> Option<Title> {
    let task = trial.name(&["task_id"])?;
    let (format, history) = match trial.get("traj") {
        Some(history) => (&FORMAT, Some(history)),
        None if trial.has("termination_reason") => (&FORMAT_2, trial.get("messages")),
        None => return None,
    };
    script.mark(format);
    let mut has_messages = false;
    for (position, message) in history.into_iter().flat_map(Node::items).enumerate() {
        has_messages = true;
        script.push(Event::Scene { sub_agent: None, time: message.time() });
        // tau2 opens with a fixed greeting, which no model wrote.
        let is_greeting = position == 0 && *format == FORMAT_2 && message.word("role") == "assistant";
        if is_greeting && message.any(&["usage", "tool_calls"]).is_none() {
            script.push(Event::Message(Role::Assistant, message.name(&["content"])));
        } else if !messages::item(message, script) {
            script.gap("an item among the messages is in no shape that upheld reads, and may hold tool calls");
        }
    }
    if !has_messages {
        script.gap("no message of this trial was recorded");
    }
    script.push(Event::Totals(Box::new(Usage { cost_usd: trial.number("agent_cost"), ..Usage::default() })));
    let id = trial.name(&["trial"]).map(|number| Text::from(format!("task {task} trial {number}")));
    Some(Title { id: trial.name(&["id"]).or(id).unwrap_or(task), ..Title::default() })
}
