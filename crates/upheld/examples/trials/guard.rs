//! The cost of `before` and `after` in memory, under the nine rules of the benchmark.

use serde_json::{Value, json};
use upheld::Contract;
use upheld::guard::{Ending, Options, Proposal};

use crate::seconds;

const CONTRACT: &str = include_str!("../../../../bench/refund-desk.yaml");
const STRETCH: usize = 999;

/// The seconds that a call takes in each stretch of one run, at the best of nine runs.
pub(crate) fn stretches(length: u64) -> Value {
    let contract = Contract::builder().text("refund-desk.yaml", CONTRACT).build().unwrap();
    let order = |number| {
        let order = upheld::model::json::parse(&format!(r#"{{"order_id": "O-{number}", "amount_cents": 1}}"#)).unwrap();
        let tools = ["lookup_order", "issue_refund", "notify_customer"];
        tools.map(|tool| (Proposal::new(tool, order.clone()), Ending::succeeded(order.clone())))
    };
    let calls: Vec<_> = (0..length / 3).flat_map(order).collect();
    let mut best = vec![f64::MAX; calls.len() / STRETCH];
    for _ in 0..9 {
        let mut guard = contract.guard(Options::new("bench"), None).unwrap();
        for (stretch, best) in calls.chunks(STRETCH).zip(&mut best) {
            let spent = seconds(|| {
                for (proposal, ending) in stretch {
                    let decision = guard.before(proposal);
                    guard.after(decision.call.unwrap(), ending).unwrap();
                }
            });
            *best = best.min(spent / STRETCH as f64);
        }
    }
    json!(best)
}
