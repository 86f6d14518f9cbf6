//! Plays each host.

use std::cell::Cell;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::program::{Finished, Folder, finish};

pub(super) const HOSTS: [&str; 4] = ["claude-code", "codex", "cursor", "gemini"];
pub(super) const ONCE: &str =
    r#"rules: [{id: once, check: 'tool_cardinality("issue_refund", per="order_id", at_most=1)'}]"#;

pub(super) struct Agent<'a> {
    pub(super) folder: &'a Folder,
    pub(super) host: &'a str,
    pub(super) session: &'a str,
    pub(super) flags: Vec<&'a str>,
    pub(super) variables: Vec<(&'a str, &'a str)>,
    calls: Cell<u32>,
}

pub(super) fn project(sections: &str) -> Folder {
    Folder::new().with("upheld.yaml", format!("upheld: 1\n{sections}"))
}

pub(super) fn root(folder: &Folder) -> PathBuf {
    folder.command(&[]).get_current_dir().unwrap().to_owned()
}

pub(super) fn merged(mut event: Value, more: Value) -> Value {
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

impl<'a> Agent<'a> {
    pub(super) fn new(folder: &'a Folder, host: &'a str) -> Self {
        Self { folder, host, session: "s-1", flags: Vec::new(), variables: Vec::new(), calls: Cell::new(0) }
    }

    pub(super) fn in_session(self, session: &'a str) -> Self {
        Self { session, ..self }
    }

    fn pick<T>(&self, claude_or_codex: T, cursor: T, gemini: T) -> T {
        match self.host {
            "cursor" => cursor,
            "gemini" => gemini,
            _ => claude_or_codex,
        }
    }

    pub(super) fn event(&self, name: &str, members: Value) -> Value {
        let (session, cwd) = (self.session, root(self.folder));
        let common = match self.host {
            "cursor" => json!({"conversation_id": session, "cursor_version": "3.9", "workspace_roots": [cwd]}),
            "codex" => json!({"session_id": session, "cwd": cwd, "turn_id": "t"}),
            _ => json!({"session_id": session, "cwd": cwd}),
        };
        merged(merged(common, json!({"hook_event_name": name})), members)
    }

    pub(super) fn pipe(&self, input: impl AsRef<[u8]>) -> Finished {
        let mut command = self.folder.command(&["hook"]);
        finish(command.args(&self.flags).env_remove("UPHELD_LEDGER").envs(self.variables.clone()), input.as_ref())
    }

    pub(super) fn send(&self, name: &str, members: Value) -> Finished {
        self.pipe(self.event(name, members).to_string())
    }

    pub(super) fn call(&self, tool: &str, input: Value) -> Value {
        let id = json!({"tool_use_id": format!("call-{}", self.calls.replace(self.calls.get() + 1))});
        merged(json!({"tool_name": tool, "tool_input": input}), self.pick(id.clone(), id, json!({})))
    }

    pub(super) fn mcp(&self, tool: &str, input: Value) -> Value {
        let name = self.pick(format!("mcp__my_shop__{tool}"), format!("MCP:{tool}"), format!("mcp_my_shop_{tool}"));
        let context = json!({"mcp_context": {"server_name": "my_shop", "tool_name": tool}});
        merged(self.call(&name, input), self.pick(json!({}), json!({}), context))
    }

    pub(super) fn shell(&self, command: &str) -> Value {
        self.call(self.pick("Bash", "Shell", "run_shell_command"), json!({"command": command}))
    }

    pub(super) fn before(&self, call: &Value) -> Finished {
        self.send(self.pick("PreToolUse", "preToolUse", "BeforeTool"), call.clone())
    }

    /// The reason, in the host's own form, or `None` for no objection.
    #[track_caller]
    pub(super) fn denial(&self, call: &Value) -> Option<String> {
        let finished = self.before(call);
        if finished.exits(0).stdout == self.pick("", "{\"permission\":\"allow\"}\n", "") {
            return None;
        }
        let reply = finished.json();
        let [decision, reason] = self.pick(
            ["/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/permissionDecisionReason"],
            ["/permission", "/agent_message"],
            ["/decision", "/reason"],
        );
        assert_eq!(reply.pointer(decision), Some(&json!("deny")), "{reply}");
        Some(reply.pointer(reason).unwrap().as_str().unwrap().into())
    }

    #[track_caller]
    pub(super) fn after(&self, call: &Value, response: Value) {
        let key = self.pick("tool_response", "tool_output", "tool_response");
        let response = if self.host == "cursor" { response.to_string().into() } else { response };
        let finished = self
            .send(self.pick("PostToolUse", "postToolUse", "AfterTool"), merged(call.clone(), json!({key: response})));
        assert_eq!(finished.exits(0).stdout, "");
    }

    /// An MCP call that is allowed, and returns `result`.
    #[track_caller]
    pub(super) fn make(&self, call: &Value, result: Value) {
        assert_eq!(self.denial(call), None, "{}", self.host);
        let blocks = json!([{"type": "text", "text": result.to_string()}, {"type": "image", "data": ""}]);
        let response = match self.host {
            "claude-code" => blocks,
            "gemini" => {
                json!({"llmContent": [{"text": format!("<untrusted_context>\n{result}\n</untrusted_context>")}]})
            }
            _ => json!({"content": blocks, "isError": false}),
        };
        self.after(call, response);
    }

    #[track_caller]
    pub(super) fn fail(&self, call: &Value, error: &str) {
        let send = |name, members| _ = self.send(name, merged(call.clone(), members)).exits(0);
        match self.host {
            "claude-code" => send("PostToolUseFailure", json!({"error": error})),
            "cursor" => send("postToolUseFailure", json!({"error_message": error, "failure_type": "timeout"})),
            "codex" => self.after(call, json!({"content": [{"type": "text", "text": error}], "isError": true})),
            _ => self.after(call, json!({"llmContent": error, "error": {"message": error}})),
        }
    }

    pub(super) fn prompt(&self, text: &str) -> Finished {
        self.send(self.pick("UserPromptSubmit", "beforeSubmitPrompt", "BeforeAgent"), json!({"prompt": text}))
    }

    pub(super) fn stop(&self, was_held: bool) -> Finished {
        let (flag, count) =
            (json!({"stop_hook_active": was_held}), json!({"status": "completed", "loop_count": u8::from(was_held)}));
        self.send(self.pick("Stop", "stop", "AfterAgent"), self.pick(flag.clone(), count, flag))
    }

    /// Why the agent may not stop, in the host's own form.
    #[track_caller]
    pub(super) fn hold(&self, was_held: bool) -> Option<String> {
        let finished = self.stop(was_held);
        let reply: Value = serde_json::from_str(&finished.exits(0).stdout).ok()?;
        let reason = reply.get(self.pick("reason", "followup_message", "reason"))?;
        assert_eq!(reply["decision"].as_str(), self.pick(Some("block"), None, Some("deny")));
        Some(reason.as_str().unwrap().into())
    }
}
