//! Formats that record a run in order: as one document, or as a log with one event a line.
//!
//! Each format turns the [`Tree`] of a document into a [`Script`], and one builder turns any script into a run.

mod anthropic;
mod atif;
mod attest;
mod builder;
mod calls;
mod census;
mod chat;
mod claude_code;
mod codex;
mod codex_exec;
mod langchain;
mod log;
mod messages;
mod other_parts;
mod responses;
mod script;
mod tau;
mod tree;

use upheld_model::Text;
use upheld_model::json::JsonError;

use crate::harvest::{Find, Harvester};
use crate::members::Members;
use crate::{InputFormat, Options};
use builder::Title;
pub(crate) use census::Census;
pub(crate) use log::{Entry, Logs};
pub(crate) use messages::hints_at_calls;
pub(crate) use script::Script;
pub(crate) use tree::{Node, Tree};

pub(crate) const FORMATS: &[&InputFormat] = &[
    &attest::FORMAT,
    &chat::FORMAT,
    &responses::FORMAT,
    &anthropic::FORMAT,
    &langchain::FORMAT,
    &other_parts::FORMAT,
    &tau::FORMAT,
    &tau::FORMAT_2,
    &claude_code::FORMAT,
    &codex::FORMAT,
    &atif::FORMAT,
    &calls::FORMAT,
];

/// The formats that a list of plain text messages could be in.
const MESSAGE_FORMATS: &[&InputFormat] =
    &[&chat::FORMAT, &responses::FORMAT, &anthropic::FORMAT, &langchain::FORMAT, &other_parts::FORMAT];

/// A source, and the line in its block where a document starts.
pub(crate) type Origin<'a> = (&'a Text, usize);

/// Reads an object, and says whether it was in a known format. `list` gathers the messages and calls that are items
/// of one array. Outside an array they are lines of a log.
pub(crate) fn read<'o, 'a>(
    object: Node<'_, 'a>,
    line: usize,
    list: Option<&mut Script<'o, 'a>>,
    harvester: &mut Harvester<'o>,
) -> Result<bool, JsonError> {
    let options = harvester.options;
    let mut script = Script::new(&options.needs);
    // A log record of the console exporter has messages in its body.
    if object.has("resource") && object.stated("attributes").is_some() {
        return Ok(false);
    }
    if object.has("steps") {
        if options.allows(&atif::FORMAT) && atif::recognises(object) {
            let title = atif::read(object, &mut script)?;
            return Ok(add_run(title, script, line, harvester));
        }
        let members = Members::from(object);
        if options.allows(&attest::FORMAT) && attest::recognises(&members) {
            let recording = attest::read(&members, &options.needs, (&harvester.source, line))?;
            harvester.add_run(recording);
            return Ok(true);
        }
    }
    if object.has("type")
        && let Some(label) = codex::line(object, &mut script)
            .or_else(|| codex_exec::line(object, &mut script))
            .or_else(|| claude_code::line(object, &mut script))
    {
        return Ok(add_entry(label, script, line, harvester));
    }
    // A run may have a name and arguments of its own, and so look like a call.
    let is_call = |script: &mut Script<'o, 'a>| {
        object.any(&["messages", "calls"]).is_none() && calls::call(object, false, script)
    };
    let is_item = |script: &mut Script<'o, 'a>| messages::item(object, script) || is_call(script);
    if let Some(list) = list {
        if is_item(list) {
            return Ok(allows(options, list));
        }
    } else if is_item(&mut script) {
        return Ok(add_entry(log::Label::default(), script, line, harvester));
    }
    match object.any(&["simulations", "runs"]).filter(|runs| runs.items().next().is_some()) {
        Some(runs) => Ok(runs.items().all(|run| read_run(run, line, harvester))),
        None => Ok(read_run(object, line, harvester)),
    }
}

/// Makes a run of the messages or calls of an array, if it had any.
pub(crate) fn end_list(list: Script<'_, '_>, line: usize, harvester: &mut Harvester<'_>) {
    if !list.events.is_empty() {
        add_run(Title::default(), list, line, harvester);
    }
}

fn read_run(run: Node<'_, '_>, line: usize, harvester: &mut Harvester<'_>) -> bool {
    let mut script = Script::new(&harvester.options.needs);
    let title = tau::trial(run, &mut script).or_else(|| calls::run(run, &mut script)).or_else(|| {
        script.format = None;
        let id = run.name(&["id", "run_id", "conversation_id", "session_id", "thread_id", "custom_id"]);
        messages::conversation(run, &mut script).then(|| Title { id: id.unwrap_or_default(), ..Title::default() })
    });
    title.is_some_and(|title| add_run(title, script, line, harvester))
}

fn allows(options: &Options, script: &Script<'_, '_>) -> bool {
    script.format.map_or_else(|| MESSAGE_FORMATS.iter().any(|own| options.allows(own)), |own| options.allows(own))
}

fn add_run(title: Title, script: Script<'_, '_>, line: usize, harvester: &mut Harvester<'_>) -> bool {
    let is_allowed = allows(harvester.options, &script);
    if is_allowed {
        let title = Title { format: script.format.or(harvester.options.format), ..title };
        let recording = builder::build(title, script.events, script.needs, (&harvester.source, line));
        harvester.add_run(recording);
    }
    is_allowed
}

fn add_entry(label: log::Label, script: Script<'_, '_>, line: usize, harvester: &mut Harvester<'_>) -> bool {
    let is_allowed = allows(harvester.options, &script);
    if is_allowed {
        harvester.found.finds.push(Find::Entry(Box::new(Entry::new(label, script, line))));
    }
    is_allowed
}

/// Whether a model's finish reasons, as written, say that it stopped to call tools.
pub(crate) fn asks_for_tools(finish_reasons: &str) -> bool {
    ["tool_call", "tool-call", "tool_use", "function_call"].iter().any(|reason| finish_reasons.contains(reason))
}
