//! Short ways to write contracts and runs.

use upheld_model::{Call, Message, Nanos, Outcome, Payload, Run, Value, World, json, yaml};
use upheld_rules::cells::Memory;
use upheld_rules::{Builder, Checker, RuleResult, RuleSet, Toolbox};

pub(crate) const SECOND: Nanos = 1_000_000_000;

pub(crate) fn value(text: &str) -> Value {
    json::parse(text).unwrap()
}

/// One statement, beside the `tools`, `groups` and `records` of a contract.
pub(crate) fn compile(sections: &str, statement: &str) -> RuleSet {
    let mut builder = Builder::new();
    let root = yaml::parse(sections).unwrap();
    if let Some(tools) = root.get("tools") {
        builder.toolbox(Toolbox::from_value(&tools.to_value()).unwrap());
    }
    assert_eq!(builder.sections(&root, sections), []);
    builder.statement(statement).unwrap_or_else(|error| panic!("{statement}: {error}"));
    builder.finish()
}

/// A call that succeeded, from text such as `refund {"id": 1} -> {"ok": true}`. The rest is unrecorded.
pub(crate) fn call(text: &str) -> Call {
    let payload = |text: &str| if text.is_empty() { Payload::Unrecorded } else { Payload::Value(value(text)) };
    let (request, result) = text.split_once(" -> ").unwrap_or((text, ""));
    let (tool, args) = request.split_once(' ').unwrap_or((request, ""));
    Call { args: payload(args), result: payload(result), outcome: Outcome::Succeeded, ..Call::new(tool) }
}

/// Calls that each return before the next starts.
pub(crate) fn run_of(calls: impl IntoIterator<Item = Call>) -> Run {
    let mut run = Run::new("run");
    for call in calls {
        let position = run.start(call);
        run.finish(position);
    }
    run
}

pub(crate) fn run(calls: &[&str]) -> Run {
    run_of(calls.iter().copied().map(call))
}

pub(crate) fn check_with(sections: &str, statement: &str, run: &Run) -> RuleResult {
    Checker::new(&compile(sections, statement), None).check(run).remove(0)
}

pub(crate) fn check(statement: &str, run: &Run) -> RuleResult {
    check_with("{}", statement, run)
}

pub(crate) fn check_world(statement: &str, world: &Value) -> RuleResult {
    Checker::new(&compile("{}", statement), Some(&World::from_value(world).unwrap())).world_results().remove(0).1
}

/// A result as one line, such as `hard_fail [1]: call 1 (b) is forbidden`.
pub(crate) fn told(result: RuleResult) -> String {
    format!("{} {:?}: {}", result.status.name(), result.calls, result.explanation)
}

/// A session with its rules and cells, in which a call's ticket is its position.
pub(crate) struct Session<'r> {
    set: &'r RuleSet,
    cells: Memory,
    inner: upheld_rules::Session,
    calls: usize,
}

impl<'r> Session<'r> {
    pub(crate) fn new(set: &'r RuleSet) -> Self {
        Self { set, cells: Memory::default(), inner: upheld_rules::Session::default(), calls: 0 }
    }

    pub(crate) fn preview(&self, call: &Call) -> Vec<(usize, RuleResult)> {
        self.inner.preview(self.set, &self.cells, &[], call).objections
    }

    pub(crate) fn say(&mut self, message: Message) {
        self.inner.say(self.set, &mut self.cells, message);
    }

    pub(crate) fn start(&mut self, call: Call) -> usize {
        let preview = (!self.set.spans_runs()).then(|| self.inner.preview(self.set, &self.cells, &[], &call));
        self.inner.start(self.set, &mut self.cells, self.calls as u64, call, preview);
        self.calls += 1;
        self.calls - 1
    }

    pub(crate) fn finish(&mut self, position: usize, finished: Call) {
        self.inner.finish(self.set, &mut self.cells, position as u64, |call| *call = finished);
    }

    pub(crate) fn end(&self, run: &Run) -> Vec<RuleResult> {
        self.inner.results(self.set, &self.cells, run)
    }
}
