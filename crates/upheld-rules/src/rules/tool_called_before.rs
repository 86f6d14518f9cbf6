use crate::act::Act;
use crate::catalogue::{Built, Family, ORDERING, Param, ParamKind, Prevention, RuleKind};
use crate::choose::{Answer, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::key::KeyPaths;
use crate::monitor::{Monitor, Scene};
use crate::sightings::Sightings;
use crate::window::Window;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tool_called_before",
    summary: "Every call to `after` has an earlier call to `before`.",
    details: "It holds when `after` is never called. Any earlier call will do, even one that failed or had not yet \
              returned.",
    example: r#"tool_called_before("verify_identity", "issue_refund")"#,
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[
        Param::positional("before", ParamKind::Tools, "What must come first."),
        Param::positional("after", ParamKind::Tools, "What must not come without it."),
    ],
    options: ORDERING,
    wire: &[("check", "tool_order")],
    build,
};

#[derive(Debug)]
pub(super) struct CalledBefore {
    before: Selector,
    before_key: KeyPaths,
    after: Selector,
    after_key: KeyPaths,
    earlier: Sightings,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let (before, after) = (compiler.with_messages().first("before")?, compiler.second("after")?);
    Ok(Box::new(CalledBefore::new(before, after, compiler)?))
}

impl CalledBefore {
    pub(super) fn new(
        before: Selector,
        after: Selector,
        compiler: &mut Compiler<'_>,
    ) -> Result<Self, upheld_model::Diagnostic> {
        let (before_key, after_key) = (compiler.per(&before)?, compiler.other_per(&after)?);
        Ok(Self { before, before_key, after, after_key, earlier: compiler.sightings()? })
    }

    fn judge(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(doubt) = self.after.chooses(act).possible() else { return };
        scene.findings.apply();
        let key = match self.after_key.of(act) {
            Ok(key) => key,
            Err(why) => return scene.findings.doubt(act.position(), &why),
        };
        match self.earlier.any_before(scene.cells, &key, act.time) {
            Answer::Yes => {}
            Answer::Unknown(why) => scene.findings.doubt(act.position(), &why),
            Answer::No => scene.findings.accuse(Fault::Shortfall, act.position(), doubt, || {
                let (key, window) = (self.after_key.label(&key), Window::label(self.earlier.window()));
                format!("{act} has no earlier {}{key}{window}", self.before)
            }),
        }
    }
}

impl Monitor for CalledBefore {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        self.judge(act, scene);
        if let Some(doubt) = self.before.chooses(act).possible() {
            self.earlier.note(scene.cells, &self.before_key.of(act), act.mark(doubt));
        }
    }
}
