use super::bounds::Bounds;
use super::tool_cardinality::Cardinality;
use crate::catalogue::{Built, COUNTING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::compile::Compiler;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "no_tool_loops",
    summary: "`tool` occurs at most `max_repetitions` times.",
    details: "It matches steps of every type by name: model calls, retrievals and agent calls too.",
    example: r#"no_tool_loops("search", 3)"#,
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[
        Param::positional("tool", ParamKind::Tools, "The steps to count."),
        Param::positional("max_repetitions", ParamKind::Count, "The most steps allowed."),
    ],
    options: COUNTING,
    wire: &[("check", "loop_detection")],
    build,
};

fn build(compiler: &mut Compiler<'_>) -> Built {
    let tool = compiler.on_every_step().first("tool")?;
    Cardinality::build(tool, Bounds { least: None, most: compiler.count("max_repetitions") }, compiler)
}
