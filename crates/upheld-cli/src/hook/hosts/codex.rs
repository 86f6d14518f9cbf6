//! Codex CLI. It takes Claude Code's replies, but runs a call that a hook asks about.

use upheld::guard::Ending;
use upheld::model::{Outcome, Value};

use super::{Host, Moment, claude_code, nested_entry, text};
use crate::hook::results;

pub(super) const HOST: Host = Host {
    name: "codex",
    settings: &[".codex/hooks.json", ".codex/config.toml"],
    preamble: Vec::new,
    entry: |_, handler| nested_entry(handler.command, handler.seconds),
    events: &[
        ("SessionStart", Moment::Start),
        ("UserPromptSubmit", Moment::Prompt),
        ("PreToolUse", Moment::Before),
        ("PostToolUse", Moment::Returned),
        ("Stop", Moment::Stop),
    ],
    write: claude_code::write,
    can_show: true,
    can_ask: |_| false,
    tool: |_, name| name.into(),
    ending,
};

/// Failures come by the same event, often with no exit code, so only an MCP result is a success by default.
fn ending(raw: &Value, _: Moment) -> Option<Ending> {
    let response = raw.get("tool_response");
    let outcome = match text(raw, "tool_name").map(|name| name.as_str()) {
        Some("Bash" | "apply_patch") => {
            response.and_then(|shell| results::of_exit_code(shell).or_else(|| of_heading(shell.as_str()?)))
        }
        Some(name) if name.starts_with("mcp__") => Some(Outcome::Succeeded),
        _ => response.and_then(Value::as_map).map(|_| Outcome::Succeeded),
    };
    Some(results::ending(response, outcome.unwrap_or(Outcome::Returned)))
}

/// The lines that some versions put above a command's output.
fn of_heading(output: &str) -> Option<Outcome> {
    let mut heading = output.lines().skip_while(|line| line.starts_with("Chunk ID:") || line.starts_with("Wall time:"));
    let line = heading.next()?;
    let code = line.strip_prefix("Exit code: ").or_else(|| line.strip_prefix("Process exited with code "))?;
    Some(if code == "0" { Outcome::Succeeded } else { Outcome::Failed })
}
