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

const WORD: usize = usize::BITS as usize;

#[derive(Debug)]
struct Exactly {
    expected: Vec<NamePattern>,
    steps: Selector,
    /// For each word of `partial`, the distinct entries in it, with a bit for each of their places.
    places: Vec<Vec<(NamePattern, usize)>>,
    /// Bit `n` says that the latest steps match the first `n + 1` entries. Patterns overlap, so no one length will do.
    partial: Slot<Vec<usize>>,
    longest: Slot<usize>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let expected = compiler.on_every_step().checklist("tools")?;
    let places = expected.chunks(WORD).map(places_in).collect();
    Ok(Box::new(Exactly {
        expected,
        places,
        steps: compiler.all()?,
        partial: compiler.slot(),
        longest: compiler.slot(),
    }))
}

fn places_in(entries: &[NamePattern]) -> Vec<(NamePattern, usize)> {
    let mut places: Vec<(NamePattern, usize)> = Vec::new();
    for (place, entry) in entries.iter().enumerate() {
        match places.iter_mut().find(|(known, _)| known == entry) {
            Some((_, bits)) => *bits |= 1 << place,
            None => places.push((entry.clone(), 1 << place)),
        }
    }
    places
}

impl Monitor for Exactly {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(name) = self.steps.in_sequence(act, scene) else { return };
        if self.longest.get(scene.cells, NO_KEY) == Some(self.expected.len()) {
            return;
        }
        let reached = self.partial.update(scene.cells, NO_KEY, |words| {
            words.resize(self.places.len().min(words.len() + 1), 0);
            let mut carry = 1;
            for (word, places) in words.iter_mut().zip(&self.places) {
                let next = (*word << 1) | std::mem::replace(&mut carry, *word >> (WORD - 1));
                let met = places.iter().filter(|(entry, bits)| next & bits != 0 && entry.matches(name));
                *word = next & met.fold(0, |all, (_, bits)| all | bits);
            }
            while words.pop_if(|word| *word == 0).is_some() {}
            words.last().map_or(0, |last| words.len() * WORD - last.leading_zeros() as usize)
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
