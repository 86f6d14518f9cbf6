use upheld_model::{Run, Value};

use super::required_tools::Required;
use super::tool_called_before::CalledBefore;
use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::compile::Compiler;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "trajectory_partial_order",
    summary: "Every tool in `order` and `tools` is called, and each pair holds as in `tool_called_before`.",
    details: "Other calls may appear anywhere.",
    example: r#"trajectory_partial_order([["lookup_order", "issue_refund"]], tools=["notify_customer"])"#,
    family: Family::Trace,
    prevention: Prevention::UpperBounds,
    params: &[
        Param::positional("order", ParamKind::Pairs, "Which tool comes before which."),
        Param::keyword("tools", ParamKind::Sequence, "More tools that must be called."),
    ],
    options: CHOOSING,
    wire: &[("check", "trajectory"), ("mode", "partial_order")],
    build,
};

#[derive(Debug)]
struct PartialOrder {
    pairs: Vec<CalledBefore>,
    required: Required,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let mut tools = compiler.sequence("tools")?;
    let mut pairs = Vec::new();
    for pair in compiler.statement.value("order").map(Value::one_or_many).unwrap_or_default() {
        let pair = compiler.patterns("order", pair)?;
        let (before, after) = pair.split_at_checked(1).unwrap_or_default();
        pairs.push(CalledBefore::new(compiler.among(before)?, compiler.among(after)?, compiler)?);
        tools.extend(pair);
    }
    if tools.is_empty() {
        return Err(compiler.invalid("order", "`order` is empty, so the rule would hold of every run"));
    }
    Ok(Box::new(PartialOrder { pairs, required: Required::new(tools, compiler)? }))
}

impl Monitor for PartialOrder {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        self.pairs.iter().for_each(|pair| pair.start(act, scene));
        self.required.start(act, scene);
    }

    fn end(&self, run: &Run, scene: &mut Scene<'_>) {
        self.required.end(run, scene);
    }
}
