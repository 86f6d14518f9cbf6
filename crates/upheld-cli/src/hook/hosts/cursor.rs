//! Cursor.

use upheld::guard::Ending;
use upheld::model::{Outcome, Text, Value};

use super::{Handler, Host, Moment, Reply, first, object, text};
use crate::hook::{results, stop};

/// They repeat `preToolUse` for some tools, with no call id.
pub(super) const NARROW_GATES: [&str; 3] = ["beforeShellExecution", "beforeMCPExecution", "beforeReadFile"];

pub(super) const HOST: Host = Host {
    name: "cursor",
    settings: &[".cursor/hooks.json"],
    preamble: || vec![("version".into(), 1_u64.into())],
    entry,
    events: &[
        ("sessionStart", Moment::Start),
        ("beforeSubmitPrompt", Moment::Prompt),
        ("preToolUse", Moment::Before),
        ("postToolUse", Moment::Returned),
        ("postToolUseFailure", Moment::Failed),
        ("stop", Moment::Stop),
    ],
    write,
    can_show: false,
    // `preToolUse` accepts `ask`, and runs the call.
    can_ask: |_| false,
    tool,
    ending,
};

fn entry(moment: Moment, &Handler { command, seconds, may_block }: &Handler<'_>) -> Value {
    let [command, timeout] = [("command", command.into()), ("timeout", seconds.into())];
    match moment {
        Moment::Before => object([command, timeout, ("failClosed", may_block.into())]),
        Moment::Stop => object([command, timeout, ("loop_limit", stop::MOST_HOLDS.into())]),
        _ => object([command, timeout]),
    }
}

fn write(moment: Moment, reply: &Reply) -> Option<Value> {
    match reply {
        Reply::Deny(reason) | Reply::Ask(reason) => Some(object([
            ("permission", "deny".into()),
            ("user_message", reason.as_str().into()),
            ("agent_message", reason.as_str().into()),
        ])),
        Reply::Hold(reason) => Some(object([("followup_message", reason.as_str().into())])),
        // The editor takes silence before a call for a broken hook, and blocks.
        _ if moment == Moment::Before => Some(object([("permission", "allow".into())])),
        Reply::NoObjection | Reply::Tell(_) => None,
    }
}

fn tool(raw: &Value, name: &str) -> Text {
    let server = first(raw, &["mcp_server_name"]).map_or("unknown", Text::as_str);
    name.strip_prefix("MCP:").map_or_else(|| name.into(), |own| format!("mcp__{server}__{own}").into())
}

fn ending(raw: &Value, moment: Moment) -> Option<Ending> {
    if moment == Moment::Failed {
        let has_run = text(raw, "failure_type").is_none_or(|kind| kind != "permission_denied");
        return has_run.then(|| results::ending(raw.get("error_message"), Outcome::Failed));
    }
    let output = raw.get("tool_output");
    let outcome = match text(raw, "tool_name").is_some_and(|name| name == "Shell") {
        true => output.and_then(results::of_exit_code).unwrap_or(Outcome::Returned),
        false => Outcome::Succeeded,
    };
    Some(results::ending(output, outcome))
}
