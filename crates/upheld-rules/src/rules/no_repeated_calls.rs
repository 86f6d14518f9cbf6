use serde::{Deserialize, Serialize};
use upheld_model::NamePattern;

use super::fingerprint::Fingerprint;
use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Mark, NO_KEY, Slot};
use crate::choose::{Answer, Doubt, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "no_repeated_calls",
    summary: "No call repeats the tool and arguments of the `at_most` calls just before it, unless their results \
              differed.",
    details: "A call's own result plays no part. So with `at_most=1` every immediate repeat fails, and with 2 or more, \
              polling passes for as long as it makes progress.",
    example: "no_repeated_calls(2)",
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[
        Param::positional("at_most", ParamKind::Count, "The most identical calls in a row, 1 or more.").wired_as("max")
    ],
    options: CHOOSING,
    wire: &[("check", "no_repeated_calls")],
    build,
};

#[derive(Debug)]
struct NoRepeats {
    calls: Selector,
    most: usize,
    tools: Slot<Alike>,
    args: Slot<Alike>,
    results: Slot<Alike>,
    /// A ring of the last `most` calls of one tool.
    recent: Slot<Mark>,
}

/// How many of the newest values in a sequence are equal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alike {
    sure: usize,
    possible: usize,
    /// The newest value that was recorded, and how many have come since.
    digest: Option<[u8; 16]>,
    unrecorded: usize,
    doubt: Option<Doubt>,
}

impl Alike {
    fn push(&mut self, Fingerprint { digest, doubt }: Fingerprint) -> Self {
        if self.digest.zip(digest).is_some_and(|(last, next)| last != next) {
            (self.sure, self.possible) = (0, self.unrecorded);
        }
        self.possible += 1;
        self.sure = if doubt.is_none() { self.sure + 1 } else { 0 };
        self.unrecorded = if digest.is_none() { self.unrecorded + 1 } else { 0 };
        (self.digest, self.doubt) = (digest.or(self.digest), doubt.or(self.doubt.take()));
        self.clone()
    }

    /// Whether the newest `count` values are equal.
    fn reaches(&self, count: usize) -> Answer {
        match &self.doubt {
            Some(doubt) if self.sure < count && self.possible >= count => Answer::Unknown(doubt.clone()),
            _ => (self.sure >= count).into(),
        }
    }
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    compiler.foresee_results();
    let most = compiler.count("at_most").unwrap_or_default();
    if most == 0 {
        return Err(compiler.invalid("at_most", "`at_most` must be 1 or more: 1 allows a call, but no repeat of it"));
    }
    compiler.needs().args.extend([NamePattern::new("*")]);
    compiler.read_whole_results((most > 1).then(|| NamePattern::new("*")).as_slice());
    let [tools, args, results] = [(); 3].map(|()| compiler.slot());
    Ok(Box::new(NoRepeats { calls: compiler.all()?, most, tools, args, results, recent: compiler.slot() }))
}

impl NoRepeats {
    fn line(&self, act: &Act<'_>, repeated: usize) -> String {
        match self.most {
            1 => format!("{act} repeats the call before it, with the same arguments"),
            most => format!("{act} repeats {repeated} calls with the same arguments and the same result (max {most})"),
        }
    }
}

impl Monitor for NoRepeats {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(tool) = self.calls.in_sequence(act, scene) else { return };
        let tool = tool.clone().into();
        let [tools, args] = [(&self.tools, Ok(&tool)), (&self.args, act.args())]
            .map(|(slot, part)| slot.update(scene.cells, NO_KEY, |alike| alike.push(Fingerprint::of(part, act))));
        let results = (self.most > 1).then(|| self.results.get(scene.cells, NO_KEY).unwrap_or_default());
        let with_this = self.most.saturating_add(1);
        let is_repeat = tools.reaches(with_this).and(|| args.reaches(with_this));
        match is_repeat.and(|| results.as_ref().map_or(Answer::Yes, |results| results.reaches(self.most))) {
            Answer::No => {}
            Answer::Unknown(why) => scene.findings.doubt(act.position(), &why),
            Answer::Yes => {
                let repeated = (tools.sure.min(args.sure) - 1).min(results.map_or(usize::MAX, |results| results.sure));
                scene.findings.violation(Fault::Shortfall, act.position(), || self.line(act, repeated));
                // Further on in the streak, the calls before this one are already listed.
                let unlisted = if repeated == self.most { 0..self.most } else { 0..0 };
                for earlier in unlisted.filter_map(|index| self.recent.get_at(scene.cells, NO_KEY, index)) {
                    scene.findings.relate(earlier.position());
                }
            }
        }
        self.recent.set_at(scene.cells, NO_KEY, (tools.sure - 1) % self.most, act.mark(None));
        if self.most > 1 {
            self.results.update(scene.cells, NO_KEY, |alike| alike.push(Fingerprint::of(act.result(), act)));
        }
    }
}
