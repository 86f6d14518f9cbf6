use upheld_model::{Run, Value};

use super::bounds::Bounds;
use crate::act::Act;
use crate::catalogue::{Built, COUNTING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Entry, Log, NO_KEY};
use crate::choose::{Answer, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::key::KeyPaths;
use crate::monitor::{Monitor, Scene};
use crate::sightings::{Count, Sightings};
use crate::window::Window;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tool_cardinality",
    summary: "`tool` is called between `at_least` and `at_most` times, for each value of `per` if that is given.",
    details: "A retry is a call of its own, and a call that failed counts, as it may have had its effect. `per` with \
              `at_least` fails when the tool is never called. `at_most=0` is broken by a call that lacks the key.",
    example: r#"tool_cardinality("issue_refund", per="order_id", at_most=1)"#,
    family: Family::Trace,
    prevention: Prevention::UpperBounds,
    params: &[
        Param::positional("tool", ParamKind::Tools, "The calls to count."),
        Param::keyword("at_most", ParamKind::Count, "The most calls allowed.").wired_as("max"),
        Param::keyword("at_least", ParamKind::Count, "The fewest calls allowed.").wired_as("min"),
    ],
    options: COUNTING,
    wire: &[("check", "tool_cardinality")],
    build,
};

#[derive(Debug)]
pub(super) struct Cardinality {
    tool: Selector,
    per: KeyPaths,
    bounds: Bounds,
    calls: Sightings,
    /// The key of each call, to hold against the lower bound at the end.
    keys: Log<Entry>,
    /// The calls of every key together. A lower bound needs there to be one.
    any: Sightings,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let bounds = Bounds::new(compiler)?;
    if bounds.least.is_some() && compiler.statement.value("within").is_some() {
        return Err(
            compiler.invalid("within", "`within` limits how many calls there are, and cannot go with `at_least`")
        );
    }
    let tool = compiler.first("tool")?;
    Cardinality::build(tool, bounds, compiler)
}

impl Cardinality {
    pub(super) fn build(tool: Selector, bounds: Bounds, compiler: &mut Compiler<'_>) -> Built {
        let (per, calls, any) = (compiler.per(&tool)?, compiler.sightings()?, compiler.sightings()?);
        Ok(Box::new(Self { tool, per, bounds, calls, any, keys: Log::new(compiler.slots(), false) }))
    }

    fn line(&self, key: &Value, count: usize) -> String {
        let window = Window::label(self.calls.window());
        format!("{} called {count}×{}{window} ({})", self.tool, self.per.label(key), self.bounds)
    }

    fn keep_to_least(&self, least: usize, key: &Value, scene: &mut Scene<'_>) {
        let Count { least: sure, most, doubt } = self.calls.count(scene.cells, key, None);
        match doubt.filter(|_| most >= least) {
            _ if sure >= least => {}
            Some(doubt) => scene.findings.doubt(None, &doubt),
            None => scene.findings.tally(Fault::Shortfall, key, None, || self.line(key, sure)),
        }
    }
}

impl Monitor for Cardinality {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(doubt) = self.tool.chooses(act).possible() else { return };
        scene.findings.apply();
        let key = self.per.of(act);
        let previous = self.calls.note(scene.cells, &key, act.mark(doubt.clone()));
        if self.bounds.least.is_some() && !self.per.is_empty() {
            self.any.note(scene.cells, &Ok(Value::Null), act.mark(doubt.clone()));
            let value = key.clone().unwrap_or_default();
            self.keys.push(scene.cells, Entry { value, mark: act.mark(doubt.clone().or(key.clone().err())) });
        }
        let known_key = key.as_ref().unwrap_or(NO_KEY);
        let count = self.calls.count(scene.cells, known_key, act.time);
        match (self.bounds.most, &key) {
            (Some(0), _) if doubt.is_none() => {
                let count = if key.is_ok() { count.least } else { count.most }.max(1);
                scene.findings.tally(Fault::Breach, known_key, act.position(), || self.line(known_key, count));
            }
            (_, Err(why)) => scene.findings.doubt(act.position(), why),
            (Some(most), Ok(key)) if count.most > most => {
                let is_timed = self.calls.window().is_none() || act.time.is_some();
                if count.least > most && doubt.is_none() && is_timed {
                    scene.findings.tally(Fault::Breach, key, act.position(), || self.line(key, count.least));
                    scene.findings.relate(previous);
                } else if let Some(why) = doubt.or(count.doubt) {
                    scene.findings.doubt(act.position(), &why);
                }
            }
            _ => {}
        }
    }

    fn end(&self, _run: &Run, scene: &mut Scene<'_>) {
        let Some(least) = self.bounds.least else { return };
        scene.findings.apply();
        if self.per.is_empty() || least == 0 {
            return self.keep_to_least(least, NO_KEY, scene);
        }
        match self.any.any_before(scene.cells, NO_KEY, None) {
            Answer::Yes => {}
            Answer::Unknown(why) => scene.findings.doubt(None, &why),
            Answer::No => scene.findings.total(Fault::Shortfall, None, || self.line(NO_KEY, 0)),
        }
        let calls: Vec<Entry> = self.keys.iter(scene.cells).collect();
        let mut judged = foldhash::HashSet::default();
        for Entry { value: key, .. } in calls.iter().filter(|call| call.mark.doubt.is_none()) {
            if judged.insert(key) {
                self.keep_to_least(least, key, scene);
            }
        }
        // A key with no sure call may be one that falls short, or no key at all.
        for Entry { mark, .. } in calls.iter().filter(|call| least > 1 && !judged.contains(&call.value)) {
            mark.doubt.iter().for_each(|why| scene.findings.doubt(mark.position(), why));
        }
    }

    fn can_prevent(&self) -> bool {
        self.bounds.most.is_some()
    }
}
