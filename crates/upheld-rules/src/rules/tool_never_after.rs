use super::precedents::{Precedents, which};
use crate::act::Act;
use crate::catalogue::{Built, Family, ORDERING, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Mark, NO_KEY};
use crate::choose::{Answer, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::key::KeyPaths;
use crate::monitor::{Monitor, Scene};
use crate::window::Window;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tool_never_after",
    summary: "No call to `tool` comes after a `trigger` call, for the same key, that was not refused.",
    details: "A `trigger` call counts from its start, even in the same turn. One that failed counts too, as it may \
              have had its effect. With `within`, the ban ends that long after its start.",
    example: r#"tool_never_after("ship_order", trigger="cancel_order", per="order_id")"#,
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[
        Param::positional("tool", ParamKind::Tools, "The calls to judge."),
        Param::labelled("trigger", ParamKind::Tools, "What bans them."),
    ],
    options: ORDERING,
    wire: &[("check", "tool_never_after")],
    build,
};

#[derive(Debug)]
struct NeverAfter {
    tool: Selector,
    per: KeyPaths,
    trigger: Selector,
    trigger_key: KeyPaths,
    triggers: Precedents,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let (tool, mut trigger) = (compiler.with_messages().first("tool")?, compiler.second("trigger")?);
    trigger.endings.push(compiler.not_refused());
    let (per, trigger_key) = (compiler.per(&tool)?, compiler.other_per(&trigger)?);
    let triggers = Precedents::windowed(&per, compiler)?;
    Ok(Box::new(NeverAfter { tool, per, trigger, trigger_key, triggers }))
}

impl NeverAfter {
    fn judge(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(doubt) = self.tool.chooses(act).possible() else { return };
        scene.findings.apply();
        let (key, window) = (self.per.of(act), self.triggers.window());
        let still_bans = |trigger: &Mark| match window {
            Some(window) if window.has_expired(trigger.time, act.time) => Answer::No,
            Some(window) => window.reaches(trigger.time, act.time),
            None => Answer::Yes,
        };
        let Some(may_be_free) = self.triggers.any(scene.cells, &key, still_bans).possible() else { return };
        if let Some(why) = doubt.or(may_be_free) {
            return scene.findings.doubt(act.position(), &why);
        }
        let trigger = self.triggers.last(scene.cells, &key).unwrap_or_default();
        scene.findings.violation(Fault::Breach, act.position(), || {
            let (key, window) = (self.trigger_key.label(key.as_ref().unwrap_or(NO_KEY)), Window::label(window));
            format!("{act} is not allowed{window} after {}{key}{}", self.trigger, which(&trigger))
        });
        scene.findings.relate(trigger.position());
    }
}

impl Monitor for NeverAfter {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        self.judge(act, scene);
        if let Some(doubt) = self.trigger.chooses(act).possible() {
            self.triggers.note(scene.cells, &self.trigger_key.of(act), act.mark(doubt));
        }
    }
}
