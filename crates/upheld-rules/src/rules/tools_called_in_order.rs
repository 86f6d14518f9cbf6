use upheld_model::{NamePattern, Run};

use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{NO_KEY, Slot};
use crate::choose::Selector;
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tools_called_in_order",
    summary: "`tools` occur in this order, with any steps between them.",
    details: "It matches steps of every type by name: model calls, retrievals and agent calls too.",
    example: r#"tools_called_in_order(["lookup_order", "notify_customer"])"#,
    family: Family::Trace,
    prevention: Prevention::Reports,
    params: &[Param::positional("tools", ParamKind::Sequence, "The expected steps.")],
    options: CHOOSING,
    wire: &[("check", "contains_in_order")],
    build,
};

#[derive(Debug)]
struct InOrder {
    expected: Vec<NamePattern>,
    steps: Selector,
    matched: Slot<usize>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let expected = compiler.on_every_step().checklist("tools")?;
    Ok(Box::new(InOrder { steps: compiler.among(&expected)?, expected, matched: compiler.slot() }))
}

impl Monitor for InOrder {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(name) = self.steps.in_sequence(act, scene) else { return };
        self.matched.update(scene.cells, NO_KEY, |matched| {
            *matched += usize::from(self.expected.get(*matched).is_some_and(|next| next.matches(name)));
        });
    }

    fn end(&self, _run: &Run, scene: &mut Scene<'_>) {
        scene.findings.apply();
        let matched = self.matched.get(scene.cells, NO_KEY).unwrap_or(0);
        if let Some((found, [next, ..])) = self.expected.split_at_checked(matched) {
            scene.findings.violation(Fault::Shortfall, None, || match found.last() {
                Some(previous) => format!("{next} never occurs after {previous}"),
                None => format!("{next} never occurs"),
            });
        }
    }
}
