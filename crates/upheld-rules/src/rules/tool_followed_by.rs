use serde::{Deserialize, Serialize};
use upheld_model::text::safe;
use upheld_model::{Run, Text};

use super::precedents::{Key, Precedents, any_of, which};
use crate::act::Act;
use crate::catalogue::{Built, Family, ORDERING, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Cells, Log, Mark, NO_KEY};
use crate::choose::{Answer, Ending, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::key::KeyPaths;
use crate::monitor::{Monitor, Scene};
use crate::window::Window;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tool_followed_by",
    summary: "Every call to `tool` that was not refused has a later `then` call, for the same key, that succeeded.",
    details: "One `then` call serves every call before it. A call to `tool` that failed needs one too, as it may have \
              had its effect. `within` runs from start to start.",
    example: r#"tool_followed_by("issue_refund", then="notify_customer", per="order_id")"#,
    family: Family::Trace,
    prevention: Prevention::Reports,
    params: &[
        Param::positional("tool", ParamKind::Tools, "The calls to judge."),
        Param::labelled("then", ParamKind::Tools, "What must succeed afterwards."),
    ],
    options: ORDERING,
    wire: &[("check", "tool_followed_by")],
    build,
};

#[derive(Debug)]
struct FollowedBy {
    tool: Selector,
    per: KeyPaths,
    then: Selector,
    then_key: KeyPaths,
    debts: Log<Box<Debt>>,
    succeeded: Precedents,
    failed: Precedents,
}

/// A call that needs its follow-up by the end of the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Debt {
    tool: Option<Text>,
    key: Key,
    mark: Mark,
    /// With a window, where the follow-ups stood at its start: only the next one can be soon enough.
    place: Vec<Vec<usize>>,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let (mut tool, then) = (compiler.with_messages().first("tool")?, compiler.second("then")?);
    tool.endings.push(compiler.not_refused());
    let (per, then_key) = (compiler.per(&tool)?, compiler.other_per(&then)?);
    let succeeded = Precedents::windowed(&per, compiler)?;
    let failed = Precedents::lasting(&per, compiler);
    Ok(Box::new(FollowedBy { tool, per, then, then_key, debts: Log::new(compiler.slots(), false), succeeded, failed }))
}

impl FollowedBy {
    fn is_paid(&self, cells: &dyn Cells, Debt { key, mark, place, .. }: &Debt) -> Answer {
        match self.succeeded.window() {
            None => self.succeeded.any(cells, key, |then| (then.order > mark.order).into()),
            Some(window) => {
                any_of(self.succeeded.first_after(cells, key, place), |then| window.reaches(mark.time, then.time))
            }
        }
    }

    /// A later `then` call that did not pay the debt, and why not.
    fn near_miss(&self, cells: &dyn Cells, debt: &Debt) -> Option<(Mark, &'static str)> {
        let later = |calls: &Precedents| calls.last(cells, &debt.key).filter(|then| then.order > debt.mark.order);
        let late = later(&self.succeeded).map(|then| (then, "came too late"));
        late.or_else(|| later(&self.failed).map(|then| (then, "failed")))
    }

    fn line(&self, debt: &Debt, near_miss: Option<&(Mark, &str)>) -> String {
        let subject = match debt.mark.position().zip(debt.tool.as_ref()) {
            Some((position, tool)) => format!("call {position} ({})", safe(tool)),
            None => format!("a message ({})", self.tool),
        };
        let successful = if self.then.chooses_messages() { "" } else { "a successful " };
        let key = self.then_key.label(debt.key.as_ref().unwrap_or(NO_KEY));
        let window = Window::label(self.succeeded.window());
        let cause =
            near_miss.map_or("there was none".to_owned(), |(then, fate)| format!("the last one{} {fate}", which(then)));
        format!("{subject} needs {successful}{}{key}{window} after it, but {cause}", self.then)
    }
}

impl Monitor for FollowedBy {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        if let Some(doubt) = self.then.chooses(act).possible() {
            let key = self.then_key.of(act);
            match Ending::Succeeded.fits(act).possible() {
                Some(may_have_failed) => self.succeeded.note(scene.cells, &key, act.mark(doubt.or(may_have_failed))),
                None => self.failed.note(scene.cells, &key, act.mark(doubt)),
            }
        }
        if let Some(doubt) = self.tool.chooses(act).possible() {
            scene.findings.apply();
            let key = self.per.of(act);
            let place = self.succeeded.window().map(|_| self.succeeded.place(scene.cells, &key)).unwrap_or_default();
            self.debts
                .push(scene.cells, Box::new(Debt { tool: act.name().cloned(), key, mark: act.mark(doubt), place }));
        }
    }

    fn end(&self, _run: &Run, scene: &mut Scene<'_>) {
        for debt in self.debts.iter(scene.cells) {
            let Some(may_be_paid) = self.is_paid(scene.cells, &debt).not().possible() else { continue };
            if let Some(why) = may_be_paid.as_ref().or(debt.mark.doubt.as_ref()) {
                scene.findings.doubt(debt.mark.position(), why);
                continue;
            }
            let near_miss = self.near_miss(scene.cells, &debt);
            scene.findings.violation(Fault::Shortfall, debt.mark.position(), || self.line(&debt, near_miss.as_ref()));
            scene.findings.relate(near_miss.and_then(|(then, _)| then.position()));
        }
    }
}
