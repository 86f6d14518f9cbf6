use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;
use upheld_guard::CallId;
use upheld_guard::ledger::{Verification, Waiting};
use upheld_model::{Call, Text, Value};

use super::{Listing, timestamp};
use crate::render::json::to_bytes;

/// The arguments stay clear of `serde_json::Value`, which would round their numbers.
#[derive(Serialize)]
struct Listed<'a> {
    id: String,
    run: &'a Text,
    tool: &'a Text,
    args: Option<&'a Value>,
    agent: Option<&'a Text>,
    #[serde(flatten)]
    rest: serde_json::Value,
}

pub(super) fn write(listing: Listing<'_>, out: &mut dyn Write) -> io::Result<()> {
    let document = |key: &str, calls: Vec<Listed<'_>>| to_bytes(&BTreeMap::from([(key, calls)]));
    let bytes = match listing {
        Listing::Waiting(all) => document("requests", all.iter().map(waiting).collect()),
        Listing::InFlight(all) => {
            let calls =
                all.iter().map(|one| listed(&one.id, &one.call, json!({"started": one.call.started.map(timestamp)})));
            document("in_flight", calls.collect())
        }
        Listing::Verification(Verification { receipts, runs, head, faults }) => {
            let (intact, head) = (faults.is_empty(), faults.is_empty().then(|| head.to_string()));
            to_bytes(&json!({"intact": intact, "receipts": receipts, "runs": runs, "head": head, "faults": faults}))
        }
    }?;
    out.write_all(&bytes).and_then(|()| writeln!(out))
}

fn waiting(Waiting { id, call, request, approved_by, is_granted }: &Waiting) -> Listed<'_> {
    let rest = json!({
        "reason": request.reason,
        "approvers_needed": request.needs.approvers,
        "approved_by": approved_by,
        "granted": is_granted,
        "expires": timestamp(request.expires),
    });
    listed(id, call, rest)
}

fn listed<'a>(id: &'a CallId, call: &'a Call, rest: serde_json::Value) -> Listed<'a> {
    Listed {
        id: id.to_string(),
        run: &id.run,
        tool: &call.tool,
        args: call.args.value(),
        agent: call.agent.as_ref(),
        rest,
    }
}
