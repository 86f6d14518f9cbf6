//! What the receiver tells of itself: Prometheus metrics, and complaints on standard error.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};
use upheld::{Rule, Status};

use super::budget::Budget;
use super::otlp::Refusal;
use crate::serving::{locked, say};

/// By their numbers.
const STATUSES: [Status; 4] = [Status::Pass, Status::SoftFail, Status::NotEvaluated, Status::HardFail];
const COMPLAINT_PAUSE: Duration = Duration::from_secs(10);

type Counters = Family<Vec<(&'static str, String)>, Counter>;

pub(super) struct Metrics {
    registry: Registry,
    /// For the run as a whole and then for each rule, by status.
    tallies: Vec<[Tally; STATUSES.len()]>,
    requests: Counters,
    memory_bytes: Gauge,
    pub(super) spans: Counter,
    pub(super) lines: Counter,
    pub(super) errors: Counter,
    pub(super) left_out: Counter,
    pub(super) forgotten_early: Counter,
    pub(super) open_traces: Gauge,
    pub(super) kept_runs: Gauge,
    pub(super) disk_bytes: Gauge,
    last_complaints: Mutex<HashMap<&'static str, Instant>>,
    /// A standard error that nobody reads must not hold up requests.
    complaints: SyncSender<String>,
}

struct Tally {
    reached: Counter,
    superseded: Counter,
}

impl Metrics {
    pub(super) fn new(rules: &[Rule]) -> Self {
        let mut registry = Registry::with_prefix("upheld");
        let on = &mut registry;
        let runs: [Counters; 2] = [
            add(on, "runs", "Runs that came to a status"),
            add(on, "runs_superseded", "Runs that left a status, because of late spans"),
        ];
        let results: [Counters; 2] = [
            add(on, "results", "Runs on which a rule came to a status"),
            add(on, "results_superseded", "Runs on which a rule left a status, because of late spans"),
        ];
        let tallies = |[reached, superseded]: &[Counters; 2], rule: Option<&Rule>| {
            STATUSES.map(|status| {
                let rule = rule.map(|rule| ("rule", rule.id.to_string()));
                let labels = rule.into_iter().chain([("status", status.name().to_owned())]).collect();
                Tally {
                    reached: reached.get_or_create_owned(&labels),
                    superseded: superseded.get_or_create_owned(&labels),
                }
            })
        };
        let by_rule = rules.iter().map(|rule| tallies(&results, Some(rule)));
        let requests: Counters = add(on, "requests", "Requests, by what became of them");
        // An alert on a counter's increase misses the first request, unless the counter was there at zero.
        for outcome in ["accepted", "ignored"].into_iter().chain(Refusal::OUTCOMES) {
            requests.get_or_create_owned(&vec![("outcome", outcome.to_owned())]);
        }
        let (complaints, unsaid) = sync_channel::<String>(16);
        std::thread::spawn(move || unsaid.iter().for_each(|complaint| say(&complaint)));
        Self {
            tallies: [tallies(&runs, None)].into_iter().chain(by_rule).collect(),
            requests,
            spans: add(on, "spans", "Spans and log records that were accepted, retried ones included"),
            lines: add(on, "lines", "Lines of results that were written"),
            errors: add(on, "errors", "Faults in accepted traces that `upheld check` reports as errors"),
            left_out: add(on, "traces_left_out", "Traces that went quiet with no agent step"),
            forgotten_early: add(
                on,
                "runs_forgotten_early",
                "Runs forgotten before the horizon, to stay within --disk",
            ),
            open_traces: add(on, "open_traces", "Traces that have not gone quiet"),
            kept_runs: add(on, "kept_runs", "Runs, and traces with no agent step, that are kept for the horizon"),
            memory_bytes: add(on, "memory_bytes", "What counts towards --memory"),
            disk_bytes: add(on, "disk_bytes", "What counts towards --disk"),
            registry,
            last_complaints: Mutex::default(),
            complaints,
        }
    }

    /// Each list has the number of a run's status, and then those of its rules'. A status that stays counts once.
    pub(super) fn count_statuses(&self, earlier: &[u8], now: &[u8]) {
        for (position, tallies) in self.tallies.iter().enumerate() {
            let [earlier, now] = [earlier, now].map(|statuses| statuses.get(position).copied());
            if earlier != now {
                let tally = |status: Option<u8>| tallies.get(usize::from(status?));
                tally(earlier).map(|tally| tally.superseded.inc());
                tally(now).map(|tally| tally.reached.inc());
            }
        }
    }

    pub(super) fn count_request(&self, outcome: &'static str) {
        self.requests.get_or_create(&vec![("outcome", outcome.to_owned())]).inc();
    }

    /// Says so on standard error, unless something of this `kind` was said a moment ago.
    pub(super) fn complain(&self, kind: &'static str, complaint: impl FnOnce() -> String) {
        let mut last = locked(&self.last_complaints);
        if last.get(kind).is_none_or(|last| last.elapsed() >= COMPLAINT_PAUSE) {
            last.insert(kind, Instant::now());
            let _ = self.complaints.try_send(complaint());
        }
    }

    pub(super) fn page(&self, budget: &Budget) -> String {
        self.memory_bytes.set(budget.used() as i64);
        let mut page = String::new();
        let _ = encode(&mut page, &self.registry);
        page
    }
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
