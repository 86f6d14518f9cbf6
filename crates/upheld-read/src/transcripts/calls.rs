//! A plain list of calls, which is also what `upheld show --format json` prints.

use upheld_model::text::{escaped, safe};
use upheld_model::{Call, Gap, Outcome, Usage};

use super::builder::Title;
use super::script::{Event, Script, outcome, set_error, set_result};
use super::tree::Node;
use crate::InputFormat;
use crate::members::parse_time;

pub(super) const FORMAT: InputFormat = InputFormat { name: "calls", title: "a list of calls" };

/// Reads an object with `calls`, if that is what this is.
pub(super) fn run<'a>(run: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> Option<Title> {
    let calls = run.get("calls").filter(|calls| calls.is_list())?;
    // `show` prints `null` for a result that was not recorded.
    let is_shown = run.has("usage") && run.has("source");
    // A report of `check` is not one, and neither is a list of anything else.
    if !calls.items().all(|own| call(own, is_shown, script)) || (script.events.is_empty() && run.has("messages")) {
        script.events.clear();
        return None;
    }
    script.mark(&FORMAT);
    for gap in run.list("gaps") {
        script.push(Event::Gap(Gap { tool: gap.name(&["tool"]), reason: escaped(&gap.word("reason")).into_owned() }));
    }
    script.events.extend(run.get("usage").map(|usage| {
        Event::Totals(Box::new(Usage {
            model_calls: usage.count(&["model_calls"]),
            input_tokens: usage.count(&["input_tokens"]),
            output_tokens: usage.count(&["output_tokens"]),
            total_tokens: usage.count(&["total_tokens"]),
            cost_usd: usage.number("cost_usd"),
        }))
    }));
    Some(Title { id: run.name(&["id"]).unwrap_or_default(), ..Title::default() })
}

/// Reads a call, if that is what this is.
pub(super) fn call<'a>(item: Node<'_, 'a>, null_is_unrecorded: bool, script: &mut Script<'_, 'a>) -> bool {
    let inner = item.get("function").filter(|function| function.is_object()).unwrap_or(item);
    let args = inner.stated("args").or_else(|| inner.stated("arguments"));
    let (result, error, stated) = (item.stated("result"), item.stated("error"), item.get("outcome"));
    let is_bare =
        || item.members().all(|(key, _)| matches!(&**key, "tool" | "agent" | "turn" | "id" | "started" | "ended"));
    let tool = item.name(&["tool"]).filter(|_| args.or(result).or(error).or(stated).is_some() || is_bare());
    let Some(tool) = tool.or_else(|| inner.name(&["name"]).filter(|_| args.is_some())) else { return false };

    let failed = error.map(|error| !matches!(error.raw.text(), "null" | "false" | "\"\""));
    let named = stated.and_then(|stated| Outcome::ALL.into_iter().find(|own| own.name() == stated.raw.unquoted()));
    if let (Some(stated), None) = (stated, named) {
        let (stated, known) = (safe(stated.raw.unquoted()), Outcome::ALL.map(Outcome::name).join(", "));
        script.gap(format!("a call has the outcome `{stated}`, which is none of {known}"));
    }
    let [started, ended] = ["started", "ended"].map(|key| {
        let written = item.get(key)?.raw.unquoted();
        let time = parse_time(written);
        if time.is_none() {
            script.gap(format!("a call {key} at `{}`, which is no time like 2026-03-02T09:00:00Z", safe(written)));
        }
        time
    });
    let mut call = Call {
        started,
        ended,
        args: script.args(&tool, args.filter(|args| args.raw.text() != "null")),
        outcome: named.or(result.or(error).map(|_| outcome(failed))).unwrap_or_default(),
        agent: item.name(&["agent"]),
        ..Call::new(tool)
    };
    if let Some(result) = result.filter(|result| !null_is_unrecorded || result.raw.text() != "null") {
        set_result(&mut call, result.raw.text(), script.needs);
    }
    set_error(&mut call, error.filter(|_| failed == Some(true)).map(|error| error.raw), script.needs);
    script.mark(&FORMAT);
    script.push(Event::Whole(Box::new(call), item.name(&["turn"])));
    true
}
