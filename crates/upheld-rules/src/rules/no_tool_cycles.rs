use std::collections::VecDeque;

use upheld_model::Text;
use upheld_model::text::{listed, safe};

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
    recent: Slot<Recent>,
}

/// The last block of calls, and for how long each call has repeated the one a block before it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Recent {
    block: VecDeque<(Option<usize>, Text)>,
    streak: Streak,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let [period, min_repeats] = ["period", "min_repeats"].map(|param| compiler.count(param).unwrap_or_default());
    if !(1..=4).contains(&period) {
        return Err(compiler.invalid("period", format!("`period` must be from 1 to 4, not {period}")));
    }
    if min_repeats < 2 {
        return Err(compiler.invalid("min_repeats", format!("`min_repeats` must be 2 or more, not {min_repeats}")));
    }
    Ok(Box::new(NoCycles { calls: compiler.all()?, period, min_repeats, recent: compiler.slot() }))
}

impl NoCycles {
    fn line(&self, recent: &Recent, act: &Act<'_>) -> String {
        let mut block: Vec<_> = recent.block.iter().map(|(_, tool)| safe(tool)).collect();
        block.rotate_right(recent.streak.sure % self.period);
        let repeats = recent.streak.sure / self.period + 1;
        format!("{} repeats {repeats}× in a row, up to {act} (max {})", listed(block, " → "), self.min_repeats - 1)
    }
}

impl Monitor for NoCycles {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(tool) = self.calls.in_sequence(act, scene) else { return };
        self.recent.update(scene.cells, NO_KEY, |recent| {
            recent.block.push_back((act.position(), tool.clone()));
            let earlier = if recent.block.len() > self.period { recent.block.pop_front() } else { None };
            recent.streak.extend(earlier.as_ref().is_some_and(|(_, earlier)| earlier == tool).into());
            match recent.streak.reaches(self.period.saturating_mul(self.min_repeats - 1)) {
                Answer::No => {}
                Answer::Unknown(why) => scene.findings.doubt(act.position(), &why),
                Answer::Yes => {
                    scene
                        .findings
                        .tally(Fault::Shortfall, &recent.streak.id(), act.position(), || self.line(recent, act));
                    earlier.iter().chain(&recent.block).for_each(|(position, _)| scene.findings.relate(*position));
                }
            }
        });
    }
}
