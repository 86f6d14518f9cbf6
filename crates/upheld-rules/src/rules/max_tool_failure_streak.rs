use upheld_model::Outcome;

use super::streak::Streak;
use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{NO_KEY, Slot};
use crate::choose::{Answer, Ending, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "max_tool_failure_streak",
    summary: "At most `max_streak` tool calls in a row fail.",
    details: "A refusal is a failure too. Where the source cannot flag failures, as in a version 1 trace, the rule is \
              `not_evaluated` unless the contract has `failed_when`.",
    example: "max_tool_failure_streak(2)",
    family: Family::Trace,
    prevention: Prevention::Reports,
    params: &[Param::positional("max_streak", ParamKind::Count, "The most failures allowed in a row.").wired_as("max")],
    options: CHOOSING,
    wire: &[("check", "failure_streak")],
    build,
};

#[derive(Debug)]
struct FailureStreak {
    calls: Selector,
    most: usize,
    streak: Slot<Streak>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let most = compiler.count("max_streak").unwrap_or_default();
    Ok(Box::new(FailureStreak { calls: compiler.all()?, most, streak: compiler.slot() }))
}

impl Monitor for FailureStreak {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        if self.calls.in_sequence(act, scene).is_none() {
            return;
        }
        let failed = Ending::Failed.fits(act);
        if let (Answer::Unknown(why), Outcome::Returned) = (&failed, act.outcome()) {
            scene.findings.doubt(act.position(), why);
        }
        self.streak.update(scene.cells, NO_KEY, |streak| {
            streak.extend(failed);
            match streak.reaches(self.most.saturating_add(1)) {
                Answer::No => {}
                Answer::Unknown(why) => scene.findings.doubt(act.position(), &why),
                Answer::Yes => scene.findings.tally(Fault::Shortfall, &streak.id(), act.position(), || {
                    let failures = upheld_model::text::counted(streak.sure, "tool failure");
                    format!("{failures} in a row, up to {act} (max {})", self.most)
                }),
            }
        });
    }
}
