//! Trials of a ledger by several processes, at any size. The example `trials` runs them at full size.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use upheld::Contract;
use upheld::guard::ledger::{read_runs, verify};
use upheld::guard::{Ledger, Options};
use upheld::model::{Outcome, Payload};

use super::database::Database;
use super::worker::Worker;

pub(crate) const ONCE_EVER: &str =
    r#"{upheld: 1, rules: ['tool_cardinality("refund", per="id", at_most=1, scope="all")']}"#;
pub(crate) const PAYMENTS: &str = include_str!("../../../../../examples/payments/upheld.yaml");

pub(crate) fn refund(id: usize) -> String {
    format!(r#"refund {{"id":{id}}}"#)
}

pub(crate) fn charge(invoice: &str, key: &str, customer: &str, cents: u32) -> String {
    format!(
        r#"charge {{"invoice_id":"{invoice}","idempotency_key":"{key}","customer_id":"{customer}","amount_cents":{cents}}}"#
    )
}

/// Eight processes create the ledger together, and then all want each key. Process `n` has the contract `n % len`.
pub(crate) fn race(database: &Database, contracts: &[&str], rounds: usize) {
    let start =
        |n: usize| Worker::start(&database.location(), contracts[n % contracts.len()], &format!("run-{}", n % 6));
    let mut workers: Vec<_> = (0..8).map(start).collect();
    for round in 0..rounds {
        let call = refund(round) + if round % 50 == 1 { "" } else { " -> 1" };
        workers.rotate_left(1);
        workers.iter_mut().for_each(|worker| worker.send(&call));
        let answers: Vec<_> = workers.iter_mut().map(|worker| worker.answer().unwrap()).collect();
        let count = |part| answers.iter().filter(|answer| answer.contains(part)).count();
        assert_eq!((count("Allow"), count("(max 1)")), (1, 7), "round {round}: {answers:#?}");
    }
    assert_eq!(verify(&database.location(), None).unwrap().faults, []);
}

/// Each process is killed at some moment, and the next retries its last keys. Gives the number of allowed calls.
pub(crate) fn kill(database: &Database, rounds: u64) -> usize {
    let (location, mut acknowledged) = (database.location(), BTreeSet::new());
    for round in 0..rounds {
        let run = format!("{}-{}", if round % 2 == 0 { "brief" } else { "long" }, round / 4);
        let (mut worker, mut answers) = (Worker::start(&location, ONCE_EVER, &run), Vec::<String>::new());
        let first = acknowledged.last().map_or(0, |last: &usize| last.saturating_sub(1));
        (first..first + 500).for_each(|id| worker.send(&(refund(id) + " -> 1")));
        // One in five dies while it opens the ledger. The others die within the span of a call, after one was allowed.
        let mut span = Duration::from_millis(20);
        while round % 5 != 0 && answers.last().is_none_or(|answer| answer != "Allow") {
            let start = Instant::now();
            answers.push(worker.answer().unwrap());
            span = start.elapsed();
        }
        std::thread::sleep(span.mul_f64((round * 37 % 100) as f64 / 100.0));
        worker.child.kill().unwrap();
        answers.extend(std::iter::from_fn(|| worker.answer()));
        for (id, answer) in (first..).zip(answers) {
            assert!(
                if answer == "Allow" { acknowledged.insert(id) } else { answer.contains("(max 1)") },
                "{id}: {answer}"
            );
        }
    }
    let read = read_runs(&location, None, None).unwrap();
    assert_eq!(read.faults, []);
    let calls: Vec<_> = read.runs.iter().flat_map(|run| run.calls()).collect();
    let named = calls.iter().map(|call| (format!("refund {}", call.args.value().unwrap()), call.outcome));
    let outcomes: std::collections::BTreeMap<_, _> = named.collect();
    assert_eq!(outcomes.len(), calls.len(), "a key was allowed twice");
    assert!(acknowledged.len() as u64 >= rounds * 4 / 5);
    acknowledged.iter().for_each(|id| assert_eq!(outcomes.get(&refund(*id)), Some(&Outcome::Succeeded), "{id}"));
    calls.len()
}

/// Writes the receipts of earlier charges as docs/guard.md specifies them: a minute apart up to now, and ten to a run.
pub(crate) fn fill(database: &Database, charges: u64) {
    drop(Ledger::open(&database.location()).unwrap());
    let (mut console, now) = (database.console(), std::time::UNIX_EPOCH.elapsed().unwrap().as_secs());
    let (mut rows, mut previous) = (Vec::new(), String::new());
    for index in 0..charges {
        let (run, call, time) = (index / 10, index % 10 * 3 + 1, (now - (charges - index) * 60) * 1_000_000_000);
        let args = charge(&format!("old-{index}"), "k", &format!("C{}", run % 1000), 100).replace("charge ", "");
        let approval = r#"{"is_previewed":false,"approvers":0,"is_out_of_band":false,"waived":[]}"#;
        let entries = [
            ("proposed", format!(r#""tool":"charge","args":{{"value":{args}}}"#)),
            ("executed", format!(r#""call":{call},"approval":{approval}"#)),
            (
                "outcome_recorded",
                format!(
                    r#""call":{call},"outcome":"succeeded","kept":{{"fields":["status"]}},"result":{{"value":{{"status":"paid"}}}}"#
                ),
            ),
        ];
        for (number, (kind, members)) in (call..).zip(entries) {
            let before = if number == 1 { "" } else { &previous };
            let body = format!(
                r#"{{"run":"old-{run}","number":{number},"time":{time},"previous":"{before}","entry":{{"{kind}":{{{members}}}}}}}"#
            );
            previous = hex::encode(Sha256::digest(&body));
            rows.push(format!("('old-{run}',{number},'{kind}',{call},0,'{body}','{previous}')"));
        }
        if rows.len() >= 9000 || index + 1 == charges {
            let values = std::mem::take(&mut rows).join(",");
            console(&format!(
                "INSERT INTO upheld_receipts (run, number, kind, call, expires, body, sha256) VALUES {values}"
            ));
        }
    }
}

/// Makes the cache of the payments contract, as its first question does.
pub(crate) fn rebuild(database: &Database) -> Duration {
    let (contract, start) = (Contract::builder().text("test", PAYMENTS).build().unwrap(), Instant::now());
    let mut guard = contract.guard(Options::new("first"), Some(Ledger::open(&database.location()).unwrap())).unwrap();
    guard.finish(&Payload::Unrecorded).unwrap();
    start.elapsed()
}

/// Holds two processes to each rule of the payments contract, after [`fill`] has written `charges`.
pub(crate) fn payments(database: &Database, charges: u64) {
    let mut workers = ["one", "other"].map(|run| Worker::start(&database.location(), PAYMENTS, run));
    let mut expect = |worker: usize, call: String, part: &str| {
        let answer = workers[worker].ask(&call);
        assert!(answer.contains(part), "{call}: {answer}");
    };
    let (paid, declined) = (r#" -> {"status":"paid"}"#, r#" -> {"status":"declined"}"#);
    expect(0, charge("old-0", "new", "A", 1), "one-charge-per-invoice");
    expect(1, charge(&format!("old-{}", charges - 1), "new", "A", 1), "one-charge-per-invoice");
    expect(0, charge("old-0", "k", "A", 1) + paid, "Allow");
    expect(0, charge("declined", "a", "A", 1) + declined, "Allow");
    expect(1, charge("declined", "b", "A", 1) + paid, "Allow");
    // The customer of the last run has been charged today.
    let customer = format!("C{}", (charges - 1) / 10 % 1000);
    (0..4).for_each(|n| expect(n % 2, charge(&format!("cap-{n}"), "k", &customer, 100_000) + paid, "Allow"));
    expect(1, charge("cap-4", "k", &customer, 100_000), "daily-cap");
    expect(0, charge("large", "k", "A", 100_001), "Ask");
    expect(0, charge("in-flight", "k", "B", 1), "Allow");
    expect(1, charge("in-flight", "other", "A", 1), "one-charge-per-invoice");
    expect(0, charge("fourth", "k", "D", 1), "three-customers-a-run");
    expect(1, charge("fourth", "k", "D", 1), "Allow");
}
