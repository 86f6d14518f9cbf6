//! From what the server says to how a call ended.

use upheld::guard::Ending;
use upheld::model::json::{self, Raw};
use upheld::model::{Outcome, Payload, Text};

use super::wire::{self, INVALID_PARAMS, Object};
use super::{Channel, Purpose, Relay, Ticket};
use crate::tool_result;

impl Relay {
    /// Gives a message to send in place of this one, if it must change.
    pub(super) fn observe(&mut self, channel: &Channel, message: &Object<'_>) -> Option<String> {
        if let Some(method) = message.string("method") {
            if method == "notifications/tasks" {
                let state = message.object("params");
                self.note_task(channel, state.string("taskId")?.into(), &state);
            }
            return None;
        }
        let open = self.open.remove(&(channel.clone(), wire::id_key(message.get("id")?)?))?;
        let result = message.object("result");
        let changed = match open.purpose {
            Purpose::List { is_first_page } => {
                self.listing.page(&result, is_first_page, self.guard.policy().rules.named_tools(), &self.warn)
            }
            Purpose::Call(running) if result.string("resultType").as_deref() == Some("input_required") => {
                Some(self.questions.wrap(channel, running, &result))
            }
            purpose => {
                self.note(channel, purpose, message, &result);
                None
            }
        };
        changed.map(|result| message.with(&[("result", Some(&result))]))
    }

    fn note(&mut self, channel: &Channel, purpose: Purpose, response: &Object<'_>, result: &Object<'_>) {
        match purpose {
            Purpose::Call(running) => match task_handle(result) {
                Some(task) => {
                    self.tasks.insert((channel.session.clone(), task.clone()), running.ticket);
                    self.note_task(channel, task, result);
                }
                None => ending(response).into_iter().for_each(|ending| self.record(running.ticket, &ending)),
            },
            Purpose::TaskState(task) => self.note_task(channel, task, result),
            Purpose::TaskResult(task) => {
                // That code is for a task that the server does not know, and says nothing of the call.
                let code = response.object("error").get("code").and_then(|code| code.text().parse().ok());
                if code != Some(INVALID_PARAMS) {
                    self.end_task(channel, task, response);
                }
            }
            Purpose::List { .. } | Purpose::Other => {}
        }
    }

    /// A cancelled task may have done its work, so its call stays reserved.
    fn note_task(&mut self, channel: &Channel, task: Text, state: &Object<'_>) {
        if matches!(state.string("status").as_deref(), Some("completed" | "failed")) {
            self.end_task(channel, task, state);
        }
    }

    fn end_task(&mut self, channel: &Channel, task: Text, holder: &Object<'_>) {
        if let Some(ending) = ending(holder)
            && let Some(ticket) = self.tasks.remove(&(channel.session.clone(), task))
        {
            self.record(ticket, &ending);
        }
    }

    fn record(&mut self, ticket: Ticket, ending: &Ending) {
        if let Err(error) = self.guard.after(ticket, ending) {
            (self.warn)(&format!("a result was not recorded, so its call stays reserved: {error}"));
        }
    }
}

fn task_handle(result: &Object<'_>) -> Option<Text> {
    match result.string("resultType").as_deref() {
        Some("task") => result.string("taskId").map(Text::from),
        _ => result.object("task").string("taskId").map(Text::from),
    }
}

/// From the `result` or `error` of a response or a task. `None` if they tell of no ending.
fn ending(holder: &Object<'_>) -> Option<Ending> {
    let payload = |raw: Raw<'_>| Payload::from(json::parse_lenient(raw.text()));
    if let Some(error) = holder.get("error") {
        let text = holder.object("error").string("message").map(Text::from);
        return Some(Ending { outcome: Outcome::Failed, result: payload(error), text });
    }
    let result = Object::parse(holder.get("result")?.text())?;
    if result.string("resultType").is_some_and(|kind| kind != "complete") {
        return None;
    }
    let outcome = if result.is_true("isError") { Outcome::Failed } else { Outcome::Succeeded };
    let [structured, content] = ["structuredContent", "content"].map(|key| result.get(key).map(payload));
    Some(tool_result::ending(outcome, structured, content.unwrap_or_default()))
}
