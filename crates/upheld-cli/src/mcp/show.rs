//! `show_trace`: a page of one run's calls.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use upheld::model::limits::{MCP_LISTED, MCP_VALUE_CHARS};
use upheld::model::text::{clipped, counted};
use upheld::{Show, Verdict};

use super::{Answer, Request, merged, remarks, root};

type Members<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ShowTrace {
    /// A trace file, or a folder of them.
    trace_path: String,
    /// A contract whose `spans`, `failed_when`, `refused_when` and `redact` apply.
    contract_path: Option<String>,
    /// Which run, from 0.
    #[serde(default)]
    run: usize,
    /// The first call to show, from 0.
    #[serde(default)]
    offset: usize,
    /// The most calls to show. A page never has more than 50.
    limit: Option<NonZeroUsize>,
}

impl Request for ShowTrace {
    const NAME: &str = "show_trace";
    const DESCRIPTION: &str = "Show a page of one run's tool calls as the rules see them: tool, arguments, result \
        and outcome. Page on with `next_offset` and `next_run`.";

    fn answer(self) -> Answer {
        let sources = root::sources(Some(&self.trace_path))?;
        let contract = match &self.contract_path {
            Some(path) => Some(root::contract(Some(path))?.build()?),
            None => None,
        };
        let (run, shown) = Show { contract: contract.as_ref(), ..Show::default() }.json_of_run(&sources, self.run)?;
        let mut page = merged(json!({ "runs": shown.runs }), remarks(&shown.remarks));
        if shown.verdict() == Verdict::Error {
            page = merged(page, json!({ "verdict": Verdict::Error }));
        } else if run.is_none() {
            return Err(format!("there is no run {}: the input has {}", self.run, counted(shown.runs, "run")).into());
        }
        let Some(run) = run else { return Ok(page) };

        let mut run: Members<'_> = serde_json::from_slice(&run)?;
        let all: Vec<Members<'_>> = serde_json::from_str(run.remove("calls").map_or("[]", RawValue::get))?;
        let (total, limit) = (all.len(), self.limit.map_or(MCP_LISTED, |limit| limit.get().min(MCP_LISTED)));
        let calls = all.into_iter().enumerate().skip(self.offset).take(limit);
        let calls: Vec<Value> =
            calls.map(|(position, call)| merged(fitted(call), json!({ "call": position }))).collect();
        let after = |position: usize, step, total| Some(position.saturating_add(step)).filter(|next| *next < total);
        let paging = json!({
            "run": fitted(run),
            "calls": calls,
            "total_calls": total,
            "next_offset": after(self.offset, limit, total),
            "next_run": after(self.run, 1, shown.runs),
        });
        Ok(merged(page, paging))
    }
}

/// A member that is long, or has a number that a client would round, becomes `NAME_text`: the start of its JSON.
fn fitted(members: Members<'_>) -> Value {
    let exact = |text: &str| upheld::model::json::parse(text).ok();
    let fit = |(name, raw): (String, &RawValue)| {
        let text = raw.get();
        let short = (text.chars().nth(MCP_VALUE_CHARS).is_none()).then(|| serde_json::from_str::<Value>(text).ok());
        match short.flatten().filter(|value| exact(&value.to_string()) == exact(text)) {
            Some(value) => (name, value),
            None => (format!("{name}_text"), clipped(text, MCP_VALUE_CHARS).into()),
        }
    };
    members.into_iter().map(fit).collect::<Map<_, _>>().into()
}
