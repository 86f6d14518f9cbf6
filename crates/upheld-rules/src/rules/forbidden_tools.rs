use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::choose::Selector;
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "forbidden_tools",
    summary: "None of `tools` is called.",
    details: "It matches steps of every type by name: model calls, retrievals and agent calls too.",
    example: r#"forbidden_tools(["delete_account"])"#,
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[Param::positional("tools", ParamKind::ToolList, "What must not be called.")],
    options: CHOOSING,
    wire: &[("check", "forbidden_tools")],
    build,
};

#[derive(Debug)]
struct Forbidden(Selector);

fn build(compiler: &mut Compiler<'_>) -> Built {
    Ok(Box::new(Forbidden(compiler.on_every_step().first("tools")?)))
}

impl Monitor for Forbidden {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        if let Some(doubt) = self.0.chooses(act).possible() {
            scene.findings.apply();
            scene.findings.accuse(Fault::Breach, act.position(), doubt, || format!("{act} is forbidden"));
        }
    }
}
