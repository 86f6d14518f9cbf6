//! Claude Code.

use upheld::guard::Ending;
use upheld::model::{Outcome, Value};

use super::{Host, Moment, Reply, is_set, nested_entry, object, text};
use crate::hook::results;

pub(super) const HOST: Host = Host {
    name: "claude-code",
    settings: &[".claude/settings.json", ".claude/settings.local.json"],
    preamble: Vec::new,
    entry: |_, handler| nested_entry(handler.command, handler.seconds),
    events: &[
        ("SessionStart", Moment::Start),
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::Before),
        ("PostToolUse", Moment::Returned),
        ("PostToolUseFailure", Moment::Failed),
        ("PermissionDenied", Moment::NeverRan),
        ("Stop", Moment::Stop),
    ],
    write,
    can_show: true,
    // In these modes, that a call ran does not show that anyone was asked.
    can_ask: |raw| !matches!(raw.get("permission_mode").and_then(Value::as_str), Some("bypassPermissions" | "dontAsk")),
    tool: |_, name| name.into(),
    ending,
};

pub(super) fn write(_: Moment, reply: &Reply) -> Option<Value> {
    let permission = |decision: &str, reason: &str| {
        let output = object([
            ("hookEventName", "PreToolUse".into()),
            ("permissionDecision", decision.into()),
            ("permissionDecisionReason", reason.into()),
        ]);
        object([("hookSpecificOutput", output)])
    };
    Some(match reply {
        // `allow` would skip the host's own prompt.
        Reply::NoObjection => return None,
        Reply::Tell(message) => object([("systemMessage", message.as_str().into())]),
        Reply::Deny(reason) => permission("deny", reason),
        Reply::Ask(reason) => permission("ask", reason),
        Reply::Hold(reason) => object([("decision", "block".into()), ("reason", reason.as_str().into())]),
    })
}

fn ending(raw: &Value, moment: Moment) -> Option<Ending> {
    if moment == Moment::Failed {
        return Some(results::ending(raw.get("error"), Outcome::Failed));
    }
    let response = raw.get("tool_response");
    let outcome = match response.filter(|_| text(raw, "tool_name").is_some_and(|name| name == "Bash")) {
        Some(shell) if is_set(shell, "interrupted") => Outcome::Failed,
        Some(shell) if text(shell, "backgroundTaskId").is_some() => Outcome::Returned,
        Some(_) if raw.get("tool_input").is_some_and(|input| is_set(input, "run_in_background")) => Outcome::Returned,
        Some(shell) => results::of_exit_code(shell).unwrap_or(Outcome::Succeeded),
        None => Outcome::Succeeded,
    };
    Some(results::ending(response, outcome))
}
