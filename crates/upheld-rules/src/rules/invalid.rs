//! Stands in for a rule that does not compile, where its author expects a result for each rule.

use upheld_model::{Run, World};

use crate::catalogue::{Built, Family, Param, ParamKind, Prevention, RuleKind};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

/// It is not in the catalogue, so nobody can write it.
pub(crate) const RULE: RuleKind = RuleKind {
    name: "invalid",
    summary: "",
    details: "",
    example: "",
    family: Family::Trace,
    prevention: Prevention::Reports,
    params: &[WHY],
    options: &[],
    wire: &[("check", "invalid")],
    build,
};
pub(crate) const WHY: Param = Param::positional("why", ParamKind::Name, "");

#[derive(Debug)]
struct Invalid(String);

fn build(compiler: &mut Compiler<'_>) -> Built {
    Ok(Box::new(Invalid(format!("invalid rule: {}", compiler.text(WHY.name).unwrap_or_default()))))
}

impl Monitor for Invalid {
    fn end(&self, _: &Run, scene: &mut Scene<'_>) {
        scene.findings.violation(Fault::Breach, None, || self.0.clone());
    }

    fn judge_world(&self, _: &World, scene: &mut Scene<'_>) {
        self.end(&Run::default(), scene);
    }
}
