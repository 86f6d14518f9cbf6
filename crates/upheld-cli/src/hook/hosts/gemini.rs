//! Gemini CLI.

use upheld::guard::Ending;
use upheld::model::{Outcome, Text, Value};

use super::{Host, Moment, Reply, nested_entry, object, text};
use crate::hook::results;

/// What may follow a command's output.
const TRAILER: [&str; 4] = ["Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: "];

pub(super) const HOST: Host = Host {
    name: "gemini",
    settings: &[".gemini/settings.json"],
    preamble: Vec::new,
    entry: |_, handler| nested_entry(handler.command, handler.seconds.saturating_mul(1_000)),
    events: &[
        ("SessionStart", Moment::Start),
        ("BeforeAgent", Moment::Prompt),
        ("BeforeTool", Moment::Before),
        ("AfterTool", Moment::Returned),
        ("AfterAgent", Moment::Stop),
    ],
    write,
    can_show: true,
    // Its reference has no `ask`, and a version that ignored one would run the call.
    can_ask: |_| false,
    tool,
    ending,
};

fn write(_: Moment, reply: &Reply) -> Option<Value> {
    match reply {
        Reply::NoObjection => None,
        Reply::Tell(message) => Some(object([("systemMessage", message.as_str().into())])),
        Reply::Deny(reason) | Reply::Ask(reason) | Reply::Hold(reason) => {
            Some(object([("decision", "deny".into()), ("reason", reason.as_str().into())]))
        }
    }
}

/// `mcp_<server>_<tool>` cannot be split where the server's name has an underscore, so the context comes first.
fn tool(raw: &Value, name: &str) -> Text {
    let stated =
        raw.get("mcp_context").and_then(|mcp| mcp.get("server_name")?.as_str().zip(mcp.get("tool_name")?.as_str()));
    let parts = stated.or_else(|| name.strip_prefix("mcp_")?.split_once('_').filter(|(server, _)| !server.is_empty()));
    parts.map_or_else(|| name.into(), |(server, own)| format!("mcp__{server}__{own}").into())
}

fn ending(raw: &Value, _: Moment) -> Option<Ending> {
    let member = |key| raw.get("tool_response")?.get(key).filter(|value| !value.is_null());
    let content = member("llmContent").map(|content| match results::text_of(content) {
        Some(said) => unfenced(&said).into(),
        None => content.clone(),
    });
    let outcome = match content.as_ref().and_then(Value::as_str) {
        _ if member("error").is_some() => Outcome::Failed,
        said if text(raw, "tool_name").is_some_and(|name| name == "run_shell_command") => of_shell(said.unwrap_or("")),
        _ => Outcome::Succeeded,
    };
    Some(results::ending(content.as_ref().or_else(|| member("error")), outcome))
}

/// The host marks for the model what a tool said.
fn unfenced(said: &str) -> &str {
    let inside =
        said.trim().strip_prefix("<untrusted_context>").and_then(|rest| rest.strip_suffix("</untrusted_context>"));
    inside.map_or(said, str::trim)
}

/// A command that fails is no error of the tool, and an exit code of 0 is left out.
fn of_shell(said: &str) -> Outcome {
    let mut trailer =
        said.lines().rev().map_while(|line| TRAILER.iter().find_map(|label| Some((*label, line.strip_prefix(label)?))));
    let is_bad = |(label, value)| matches!(label, "Exit Code: " | "Signal: ") && !matches!(value, "0" | "(none)");
    match said.lines().next().unwrap_or_default() {
        _ if trailer.any(is_bad) => Outcome::Failed,
        line if line.starts_with("Output: ") || line.starts_with("Command: ") => Outcome::Succeeded,
        line if line.starts_with("Command was ") && line.contains("cancelled") => Outcome::Failed,
        _ => Outcome::Returned,
    }
}
