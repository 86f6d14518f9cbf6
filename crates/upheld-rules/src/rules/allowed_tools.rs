use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::choose::Selector;
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "allowed_tools",
    summary: "No tool is called but `tools`.",
    details: "It judges tool calls alone, so model calls, retrievals and agent calls need no place in the list.",
    example: r#"allowed_tools(["lookup_*", "issue_refund"])"#,
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[Param::positional("tools", ParamKind::ToolList, "What may be called.")],
    options: CHOOSING,
    wire: &[("check", "allowed_tools")],
    build,
};

#[derive(Debug)]
struct Allowed {
    calls: Selector,
    allowed: Selector,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    // A listed tool is allowed whoever calls it.
    let allowed = Selector { agent: None, ..compiler.second("tools")? };
    compiler.harmless(&allowed);
    Ok(Box::new(Allowed { calls: compiler.all()?, allowed }))
}

impl Monitor for Allowed {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(doubt) = self.calls.chooses(act).possible() else { return };
        scene.findings.apply();
        let Some(may_be_allowed) = self.allowed.chooses(act).not().possible() else { return };
        scene.findings.accuse(Fault::Breach, act.position(), doubt.or(may_be_allowed), || {
            format!("{act} is not allowed (expected {})", self.allowed)
        });
    }
}
