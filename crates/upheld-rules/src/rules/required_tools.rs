use upheld_model::text::listed;
use upheld_model::{NamePattern, Run};

use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Mark, NO_KEY, Slot};
use crate::choose::Selector;
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "required_tools",
    summary: "Each of `tools` is called.",
    details: "It matches steps of every type by name: model calls, retrievals and agent calls too.",
    example: r#"required_tools(["lookup_order", "notify_customer"])"#,
    family: Family::Trace,
    prevention: Prevention::Reports,
    params: &[Param::positional("tools", ParamKind::Sequence, "What must be called, in any order.")],
    options: CHOOSING,
    wire: &[("check", "required_tools")],
    build,
};

#[derive(Debug)]
pub(super) struct Required {
    tools: Vec<NamePattern>,
    considered: Selector,
    /// For each tool, its surest call so far.
    called: Slot<Mark>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let tools = compiler.on_every_step().checklist("tools")?;
    Ok(Box::new(Required::new(tools, compiler)?))
}

impl Required {
    pub(super) fn new(tools: Vec<NamePattern>, compiler: &mut Compiler<'_>) -> Result<Self, upheld_model::Diagnostic> {
        Ok(Self { considered: compiler.among(&tools)?, tools, called: compiler.slot() })
    }
}

impl Monitor for Required {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some((name, doubt)) = act.name().zip(self.considered.chooses(act).possible()) else { return };
        for (index, _) in self.tools.iter().enumerate().filter(|(_, tool)| tool.matches(name)) {
            if self.called.get_at(scene.cells, NO_KEY, index).is_none_or(|mark| mark.doubt.is_some()) {
                self.called.set_at(scene.cells, NO_KEY, index, act.mark(doubt.clone()));
            }
        }
    }

    fn end(&self, _run: &Run, scene: &mut Scene<'_>) {
        scene.findings.apply();
        let mut absent = Vec::new();
        for (index, tool) in self.tools.iter().enumerate() {
            match self.called.get_at(scene.cells, NO_KEY, index) {
                None if !absent.contains(&tool) => absent.push(tool),
                Some(ref mark @ Mark { doubt: Some(ref why), .. }) => scene.findings.doubt(mark.position(), why),
                _ => {}
            }
        }
        if !absent.is_empty() {
            scene.findings.violation(Fault::Shortfall, None, || format!("never called: {}", listed(absent, ", ")));
        }
    }
}
