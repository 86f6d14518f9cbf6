use upheld_model::text::listed;
use upheld_model::{NamePattern, Run};

use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{NO_KEY, Slot};
use crate::choose::Selector;
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tools_called_exactly",
    summary: "`tools` occur in this order, with no step between them.",
    details: "It matches steps of every type by name, so a model call between two tools breaks the stretch. To read \
              tool calls alone, use `trajectory`.",
    example: r#"tools_called_exactly(["lookup_order", "issue_refund"])"#,
    family: Family::Trace,
    prevention: Prevention::Reports,
    params: &[Param::positional("tools", ParamKind::Sequence, "The expected stretch of steps.")],
    options: CHOOSING,
    wire: &[("check", "exact_order")],
    build,
};

#[derive(Debug)]
struct Exactly {
    expected: Vec<NamePattern>,
    steps: Selector,
    /// The length of each start of `expected` that the latest steps match, longest first.
    partial: Slot<Vec<usize>>,
    longest: Slot<usize>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let expected = compiler.on_every_step().checklist("tools")?;
    Ok(Box::new(Exactly { expected, steps: compiler.all()?, partial: compiler.slot(), longest: compiler.slot() }))
}

impl Monitor for Exactly {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(name) = self.steps.in_sequence(act, scene) else { return };
        let reached = self.partial.update(scene.cells, NO_KEY, |lengths| {
            lengths.push(0);
            lengths.retain(|length| self.expected.get(*length).is_some_and(|next| next.matches(name)));
            lengths.iter_mut().for_each(|length| *length += 1);
            lengths.first().copied().unwrap_or(0)
        });
        self.longest.update(scene.cells, NO_KEY, |longest| *longest = reached.max(*longest));
    }

    fn end(&self, _run: &Run, scene: &mut Scene<'_>) {
        scene.findings.apply();
        let longest = self.longest.get(scene.cells, NO_KEY).unwrap_or(0);
        if let Some((found, [next, ..])) = self.expected.split_at_checked(longest) {
            scene.findings.violation(Fault::Shortfall, None, || match found {
                [] => format!("{next} never occurs"),
                _ => format!("{next} is never the very next step after {}", listed(found, " → ")),
            });
        }
    }
}
