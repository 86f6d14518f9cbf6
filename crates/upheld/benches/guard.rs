//! The cost of `before` and `after` in memory, under the nine rules of the benchmark, early and late in a run.

use std::error::Error;
use std::time::Instant;

use upheld::Contract;
use upheld::guard::{Ending, Options, Proposal};
use upheld::model::json;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const STRETCH: usize = 1_000;

fn main() -> Result<(), Box<dyn Error>> {
    let contract = Contract::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../bench/refund-desk.yaml"))?;
    let mut calls = Vec::new();
    for number in 0..34_000 {
        let order = json::parse(&format!(r#"{{"order_id": "O-{number}", "amount_cents": 1}}"#))?;
        let tools = ["lookup_order", "issue_refund", "notify_customer"];
        calls.extend(tools.map(|tool| (Proposal::new(tool, order.clone()), Ending::succeeded(order.clone()))));
    }
    let mut best = vec![f64::MAX; calls.len() / STRETCH];
    for _ in 0..9 {
        let mut guard = contract.guard(Options::new("bench"), None)?;
        for (stretch, best) in calls.chunks(STRETCH).zip(&mut best) {
            let start = Instant::now();
            for (proposal, ending) in stretch {
                let decision = guard.before(proposal);
                guard.after(decision.call.ok_or(decision.reason)?, ending)?;
            }
            *best = best.min(start.elapsed().as_secs_f64() * 1e6 / STRETCH as f64);
        }
    }
    for (index, micros) in best.iter().enumerate().filter(|(index, _)| [0, 10, 100].contains(index)) {
        println!("from call {:>7}: {micros:.2} µs a call", index * STRETCH);
    }
    println!("over the whole run: {:.2} µs a call", best.iter().sum::<f64>() / best.len() as f64);
    Ok(())
}
