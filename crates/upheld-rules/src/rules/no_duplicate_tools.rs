use upheld_model::Value;
use upheld_model::text::safe;

use crate::act::Act;
use crate::catalogue::{Built, CHOOSING, Family, Prevention, RuleKind};
use crate::choose::Selector;
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::monitor::{Monitor, Scene};
use crate::sightings::Sightings;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "no_duplicate_tools",
    summary: "No step name occurs twice.",
    details: "It matches steps of every type by name, so two calls to one model break it too.",
    example: "no_duplicate_tools()",
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[],
    options: CHOOSING,
    wire: &[("check", "no_duplicates")],
    build,
};

#[derive(Debug)]
struct NoDuplicates {
    steps: Selector,
    by_name: Sightings,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    Ok(Box::new(NoDuplicates { steps: compiler.on_every_step().all()?, by_name: compiler.sightings()? }))
}

impl Monitor for NoDuplicates {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some((name, doubt)) = act.name().zip(self.steps.chooses(act).possible()) else { return };
        scene.findings.apply();
        let key = Value::from(name.clone());
        let previous = self.by_name.note(scene.cells, &Ok(key.clone()), act.mark(doubt.clone()));
        let count = self.by_name.count(scene.cells, &key, None);
        if count.least > 1 && doubt.is_none() {
            let line = || format!("{} occurs {}× (max 1)", safe(name), count.least);
            scene.findings.tally(Fault::Breach, &key, act.position(), line);
            scene.findings.relate(previous);
        } else if let Some(why) = count.doubt.filter(|_| count.most > 1) {
            scene.findings.doubt(act.position(), &why);
        }
    }
}
