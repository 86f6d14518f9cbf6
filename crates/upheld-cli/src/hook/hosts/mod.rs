//! The hosts, and what their protocols share.

mod claude_code;
mod codex;
mod cursor;
mod gemini;

use std::fs;
use std::path::Path;

use upheld::done::sha256_hex;
use upheld::guard::{Ending, Proposal};
use upheld::model::text::safe;
use upheld::model::{Map, Payload, Text, Value};

use super::event::{Happening, Moment};
use super::{Event, HookError, Reply, install};

/// Claude Code cuts a message at 10,000 characters, and a person must not approve what was cut short.
const SHOWN_BYTES: usize = 8_000;

pub(super) const ALL: [&Host; 4] = [&claude_code::HOST, &codex::HOST, &cursor::HOST, &gemini::HOST];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum HostName {
    ClaudeCode,
    Codex,
    Cursor,
    Gemini,
}

pub(super) struct Host {
    pub(super) name: &'static str,
    /// The files that can hold its hooks. `install` writes the first.
    pub(super) settings: &'static [&'static str],
    /// The members that a settings file must have besides `hooks`.
    pub(super) preamble: fn() -> Vec<(Text, Value)>,
    /// An item of an event's list in that file.
    pub(super) entry: fn(Moment, &Handler<'_>) -> Value,
    pub(super) events: &'static [(&'static str, Moment)],
    pub(super) write: fn(Moment, &Reply) -> Option<Value>,
    can_show: bool,
    can_ask: fn(&Value) -> bool,
    /// The tool's name as rules know it, from the event and the name in it.
    tool: fn(&Value, &str) -> Text,
    /// How a call ended, unless it never ran.
    ending: fn(&Value, Moment) -> Option<Ending>,
}

/// What a host is to run.
pub(super) struct Handler<'a> {
    pub(super) command: &'a str,
    /// Its timeout.
    pub(super) seconds: u64,
    pub(super) may_block: bool,
}

impl HostName {
    pub(super) fn host(self) -> &'static Host {
        match self {
            Self::ClaudeCode => &claude_code::HOST,
            Self::Codex => &codex::HOST,
            Self::Cursor => &cursor::HOST,
            Self::Gemini => &gemini::HOST,
        }
    }
}

impl Host {
    /// `None` if another of our hooks answers this event.
    pub(super) fn of(raw: &Value, named: Option<HostName>) -> Option<&'static Self> {
        let has = |key| raw.get(key).is_some();
        let knows = |host: &Self| text(raw, "hook_event_name").is_some_and(|name| host.moment(name).is_some());
        let name = match named {
            // Cursor runs Claude Code's hooks too, and a call that was heard twice would count twice.
            Some(HostName::ClaudeCode) if has("cursor_version") && cursor::HOST.is_installed() => return None,
            Some(HostName::ClaudeCode) if has("cursor_version") => HostName::Cursor,
            Some(named) => named,
            None if has("cursor_version") || knows(&cursor::HOST) => HostName::Cursor,
            None if knows(&gemini::HOST) => HostName::Gemini,
            None if has("turn_id") => HostName::Codex,
            None => HostName::ClaudeCode,
        };
        Some(name.host())
    }

    /// `None` for an event that is of no concern. `bytes` is its size.
    pub(super) fn read(&self, raw: &Value, bytes: usize) -> Result<Option<(Moment, Event)>, HookError> {
        let name = required(raw, "hook_event_name")?;
        let Some(moment) = self.moment(name) else {
            let why = format!(
                "`{}` is no event of {} that upheld can judge; use `upheld hook install`",
                safe(name),
                self.name
            );
            let matters = precedes_a_call(name) || ALL.iter().any(|host| host.moment(name).is_some());
            return if matters { Err(HookError::Event(why)) } else { Ok(None) };
        };
        let happening = match moment {
            Moment::Start => Happening::Start,
            Moment::Prompt => Happening::Prompt(required(raw, "prompt")?.clone()),
            Moment::Before => Happening::Before(self.proposal(raw)?),
            Moment::NeverRan => Happening::After(self.proposal(raw)?, None),
            Moment::Returned | Moment::Failed => Happening::After(self.proposal(raw)?, (self.ending)(raw, moment)),
            // The person or an error ended the turn.
            Moment::Stop if text(raw, "status").is_some_and(|status| status != "completed") => return Ok(None),
            Moment::Stop => Happening::Stop {
                was_held: is_set(raw, "stop_hook_active") || raw.get("loop_count").and_then(Value::as_u64) > Some(0),
                output: first(raw, &["last_assistant_message", "prompt_response"])
                    .map_or(Payload::Unrecorded, |said| Payload::from_text(said)),
            },
        };
        let root = || raw.get("workspace_roots")?.as_list()?.first()?.as_text();
        let event = Event {
            session: first(raw, &["conversation_id"]).map_or_else(|| required(raw, "session_id"), Ok)?.clone(),
            folder: first(raw, &["cwd"]).or_else(root).cloned(),
            can_show: self.can_show && bytes <= SHOWN_BYTES,
            can_ask: (self.can_ask)(raw) && bytes <= SHOWN_BYTES,
            happening,
        };
        Ok(Some((moment, event)))
    }

    fn proposal(&self, raw: &Value) -> Result<Proposal, HookError> {
        let tool = (self.tool)(raw, required(raw, "tool_name")?);
        let input = raw.get("tool_input").ok_or_else(|| HookError::Event("it has no `tool_input`".into()))?;
        let digest = || sha256_hex(format!("{tool} {}", input.canonical()).as_bytes()).into();
        let host_id = Some(first(raw, &["tool_use_id"]).cloned().unwrap_or_else(digest));
        let agent = first(raw, &["agent_type", "agent_id"]).cloned();
        Ok(Proposal { host_id, agent, ..Proposal::new(tool, input.clone()) })
    }

    fn moment(&self, name: &str) -> Option<Moment> {
        self.events.iter().find(|(own, _)| *own == name).map(|(_, moment)| *moment)
    }

    /// In the project that the process was started in.
    fn is_installed(&self) -> bool {
        fs::read_to_string(self.settings_file()).is_ok_and(|settings| install::is_ours(&settings))
    }

    pub(super) fn settings_file(&self) -> &'static Path {
        Path::new(self.settings.first().copied().unwrap_or_default())
    }
}

/// Reads text that may be no JSON, and says yes unless every event that it names is of another kind.
pub(super) fn may_precede_a_call(input: &[u8]) -> bool {
    let mut pieces = input.split(|byte| *byte == b'"').skip(1);
    let next_name = || {
        pieces.find(|piece| *piece == b"hook_event_name")?;
        Some(pieces.nth(1).and_then(|name| str::from_utf8(name).ok()))
    };
    let mut names = std::iter::from_fn(next_name).peekable();
    names.peek().is_none() || names.any(|name| name.is_none_or(|name| !is_harmless(name)))
}

fn is_harmless(name: &str) -> bool {
    let is_known = ALL.iter().any(|host| host.moment(name).is_some());
    (is_known || name.ends_with("Stop")) && !precedes_a_call(name)
}

fn precedes_a_call(name: &str) -> bool {
    cursor::NARROW_GATES.contains(&name) || ALL.iter().any(|host| host.moment(name) == Some(Moment::Before))
}

fn text<'v>(raw: &'v Value, key: &str) -> Option<&'v Text> {
    raw.get(key)?.as_text()
}

fn first<'v>(raw: &'v Value, keys: &[&str]) -> Option<&'v Text> {
    keys.iter().find_map(|key| text(raw, key).filter(|found| !found.is_empty()))
}

fn required<'v>(raw: &'v Value, key: &str) -> Result<&'v Text, HookError> {
    text(raw, key).ok_or_else(|| HookError::Event(format!("it has no `{key}` that is a string")))
}

pub(super) fn is_set(raw: &Value, key: &str) -> bool {
    raw.get(key).and_then(Value::as_bool) == Some(true)
}

fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    Map::from_iter(members).into()
}

/// With no matcher, it is for every tool.
fn nested_entry(command: &str, timeout: u64) -> Value {
    let handler = object([("type", "command".into()), ("command", command.into()), ("timeout", timeout.into())]);
    object([("hooks", vec![handler].into())])
}
