use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use upheld_model::text::{listed, safe};
use upheld_model::{NamePattern, Text};

use super::fingerprint::Fingerprint;
use super::streak::Streak;
use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{NO_KEY, Slot};
use crate::choose::{Answer, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "no_tool_cycles",
    summary: "No block of `period` tool calls repeats `min_repeats` or more times in a row.",
    details: "A B A B fails period 2, and so does A A A A. A A fails period 1.",
    example: "no_tool_cycles(2)",
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[
        Param::positional("period", ParamKind::Count, "The length of the block, from 1 to 4."),
        Param::keyword("min_repeats", ParamKind::Count, "How many blocks in a row make a cycle, 2 or more.").or("2"),
        Param::keyword("same_args", ParamKind::Flag, "Whether the arguments must repeat too, to make a cycle."),
    ],
    options: CHOOSING,
    wire: &[("check", "cycle")],
    build,
};

#[derive(Debug)]
struct NoCycles {
    calls: Selector,
    period: usize,
    min_repeats: usize,
    same_args: bool,
    recent: Slot<Recent>,
}

/// The last block of calls, and for how long each call has repeated the one a block before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recent {
    block: VecDeque<Member>,
    streak: Streak,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Member {
    position: Option<usize>,
    tool: Text,
    /// Kept only with `same_args`.
    args: Option<Fingerprint>,
}

impl Member {
    fn repeats(&self, earlier: &Self) -> Answer {
        let args = self.args.as_ref().zip(earlier.args.as_ref());
        Answer::from(self.tool == earlier.tool).and(|| args.map_or(Answer::Yes, |(own, earlier)| own.equals(earlier)))
    }
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let [period, min_repeats] = ["period", "min_repeats"].map(|param| compiler.count(param).unwrap_or_default());
    if !(1..=4).contains(&period) {
        return Err(compiler.invalid("period", format!("`period` must be from 1 to 4, not {period}")));
    }
    if min_repeats < 2 {
        return Err(compiler.invalid("min_repeats", format!("`min_repeats` must be 2 or more, not {min_repeats}")));
    }
    let same_args = compiler.statement.value("same_args") == Some(&true.into());
    compiler.needs().args.extend(same_args.then(|| NamePattern::new("*")));
    Ok(Box::new(NoCycles { calls: compiler.all()?, period, min_repeats, same_args, recent: compiler.slot() }))
}

impl NoCycles {
    fn line(&self, recent: &Recent, act: &Act<'_>) -> String {
        let mut block: Vec<_> = recent.block.iter().map(|member| safe(&member.tool)).collect();
        block.rotate_right(recent.streak.sure % self.period);
        let repeats = recent.streak.sure / self.period + 1;
        let alike = if self.same_args { " with the same arguments" } else { "" };
        format!(
            "{} repeats {repeats}× in a row{alike}, up to {act} (max {})",
            listed(block, " → "),
            self.min_repeats - 1
        )
    }
}

impl Monitor for NoCycles {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(tool) = self.calls.in_sequence(act, scene) else { return };
        let args = self.same_args.then(|| Fingerprint::of(act.args(), act));
        let member = Member { position: act.position(), tool: tool.clone(), args };
        self.recent.update(scene.cells, NO_KEY, |recent| {
            let earlier = if recent.block.len() == self.period { recent.block.pop_front() } else { None };
            recent.streak.extend(earlier.as_ref().map_or(Answer::No, |earlier| member.repeats(earlier)));
            recent.block.push_back(member);
            match recent.streak.reaches(self.period.saturating_mul(self.min_repeats - 1)) {
                Answer::No => {}
                Answer::Unknown(why) => scene.findings.doubt(act.position(), &why),
                Answer::Yes => {
                    scene
                        .findings
                        .tally(Fault::Shortfall, &recent.streak.id(), act.position(), || self.line(recent, act));
                    earlier.iter().chain(&recent.block).for_each(|member| scene.findings.relate(member.position));
                }
            }
        });
    }
}
