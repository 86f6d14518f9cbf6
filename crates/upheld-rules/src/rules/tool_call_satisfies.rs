use upheld_model::text::clipped;

use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::choose::{Answer, Selector};
use crate::compile::Compiler;
use crate::condition::Condition;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};
use crate::scope::reads_ending;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tool_call_satisfies",
    summary: "A [condition](conditions.md) is true of every call to `tool`.",
    details: "A contract file spells it with the keys `tool` and `require`, which need no nested quotes. A condition that \
              reads the call's result or outcome is known only afterwards. One that meets a missing field or record \
              cannot be judged.",
    example: r#"tool_call_satisfies("book", "size(args.passengers) <= 5")"#,
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[
        Param::positional("tool", ParamKind::Tools, "The calls to judge."),
        Param::positional("condition", ParamKind::Condition, "What must be true of each."),
    ],
    options: CHOOSING,
    wire: &[("check", "tool_call_satisfies")],
    build,
};

const SHOWN_CHARS: usize = 200;

#[derive(Debug)]
struct CallSatisfies {
    tool: Selector,
    condition: Condition,
    fault: Fault,
    /// The condition on one line.
    shown: String,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let tool = compiler.with_messages().first("tool")?;
    let condition = compiler.condition("condition", &tool)?;
    // A call that went unrecorded may have left the very record that the condition misses.
    let fault = if compiler.reads_history(&condition) { Fault::Shortfall } else { Fault::Breach };
    let shown = clipped(&condition.one_line(), SHOWN_CHARS).into_owned();
    Ok(Box::new(CallSatisfies { tool, condition, fault, shown }))
}

impl Monitor for CallSatisfies {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(doubt) = self.tool.chooses(act).possible() else { return };
        scene.findings.apply();
        let scope = scene.setting.scope(act, scene.cells);
        match scope.answer(&self.condition) {
            Answer::Yes => {}
            Answer::Unknown(why) => scene.findings.doubt(act.position(), &doubt.unwrap_or(why)),
            Answer::No => scene.findings.accuse(self.fault, act.position(), doubt, || {
                let values = self.condition.explain(&scope);
                format!("{act} breaks `{}`{}{values}", self.shown, if values.is_empty() { "" } else { ": " })
            }),
        }
    }

    fn can_prevent(&self) -> bool {
        !reads_ending(&self.condition)
    }
}
