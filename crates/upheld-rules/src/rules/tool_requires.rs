use upheld_model::Nanos;

use super::precedents::{Key, Precedents, which};
use crate::act::Act;
use crate::catalogue::{Built, Family, ORDERING, Param, ParamKind, Prevention, RuleKind};
use crate::cells::{Cells, Entry, Mark, NO_KEY, Slot};
use crate::choose::{Answer, Ending, Selector};
use crate::compile::Compiler;
use crate::findings::Fault;
use crate::key::KeyPaths;
use crate::monitor::{Monitor, Scene};
use crate::window::Window;

pub(crate) const RULE: RuleKind = RuleKind {
    name: "tool_requires",
    summary: "Every call to `tool` has a `prior` call, for the same key, that succeeded and returned before it.",
    details: "A `prior` call in the same turn has not yet returned. `within` runs from its return. With `since`, only \
              the newest `prior` call will do, and it must have started after the newest `since` call, however that \
              one ended. `per` is the key of `since` calls too. A message stands for every key.",
    example: r#"tool_requires("issue_refund", prior="lookup_order", per="order_id")"#,
    family: Family::Trace,
    prevention: Prevention::Prevents,
    params: &[
        Param::positional("tool", ParamKind::Tools, "The calls to judge."),
        Param::labelled("prior", ParamKind::Tools, "What must have succeeded first."),
        Param::keyword("since", ParamKind::Tools, "What makes an earlier `prior` call stale."),
    ],
    options: ORDERING,
    wire: &[("check", "tool_requires")],
    build,
};

#[derive(Debug)]
struct Requires {
    tool: Selector,
    per: KeyPaths,
    prior: Selector,
    prior_key: KeyPaths,
    since: Option<Since>,
    started: Precedents,
    /// In the order that they returned.
    succeeded: Precedents,
    /// In the order that they started.
    failed: Precedents,
    /// This run's newest `prior` call and its key. Another run's key has no place in a message.
    last_of_any_key: Slot<Entry>,
}

#[derive(Debug)]
struct Since {
    calls: Selector,
    started: Precedents,
    /// The `prior` calls that succeeded, in the order that they started.
    successes: Precedents,
}

fn build(compiler: &mut Compiler<'_>) -> Built {
    let (tool, prior) = (compiler.with_messages().first("tool")?, compiler.second("prior")?);
    let (per, prior_key) = (compiler.per(&tool)?, compiler.other_per(&prior)?);
    let mut since = None;
    if compiler.statement.value("since").is_some() {
        let calls = compiler.second("since")?;
        compiler.per(&calls)?;
        since = Some(Since {
            calls,
            started: Precedents::lasting(&per, compiler),
            successes: Precedents::lasting(&per, compiler),
        });
    }
    Ok(Box::new(Requires {
        started: Precedents::lasting(&per, compiler),
        succeeded: Precedents::windowed(&per, compiler)?,
        failed: Precedents::lasting(&per, compiler),
        last_of_any_key: compiler.slots().next(false),
        tool,
        per,
        prior,
        prior_key,
        since,
    }))
}

impl Requires {
    fn judge(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(doubt) = self.tool.chooses(act).possible() else { return };
        scene.findings.apply();
        let key = self.per.of(act);
        match (self.is_met(scene.cells, &key, act.time), doubt, &key) {
            (Answer::Yes, ..) => {}
            (Answer::Unknown(why), ..) | (_, Some(why), _) => scene.findings.doubt(act.position(), &why),
            // Arguments that lack the key do not say which prerequisite the call has.
            (_, _, Err(why)) if act.args().is_ok() => scene.findings.doubt(act.position(), why),
            (Answer::No, None, _) => {
                let (cause, conflicts) = self.cause(scene.cells, &key, act.time);
                scene.findings.violation(Fault::Shortfall, act.position(), || self.line(act, &key, &cause));
                conflicts.iter().for_each(|mark| scene.findings.relate(mark.position()));
            }
        }
    }

    fn is_met(&self, cells: &dyn Cells, key: &Key, now: Option<Nanos>) -> Answer {
        let has_succeeded = self.succeeded.any(cells, key, |success| self.is_recent(success, now));
        let Some(since) = &self.since else { return has_succeeded };
        let is_fresh = |success: &Mark| {
            // A doubtful success stands for older ones too, which may have returned later.
            let is_recent = if success.doubt.is_none() { self.is_recent(success, now) } else { Answer::Yes };
            is_recent
                .and(|| self.started.any(cells, key, |prior| (prior.order > success.order).into()).not())
                .and(|| since.started.any(cells, key, |since| (since.order >= success.order).into()).not())
        };
        has_succeeded.and(|| since.successes.any(cells, key, is_fresh))
    }

    fn is_recent(&self, success: &Mark, now: Option<Nanos>) -> Answer {
        self.succeeded.window().map_or(Answer::Yes, |window| window.reaches(success.time, now))
    }

    fn line(&self, act: &Act<'_>, key: &Key, cause: &str) -> String {
        let successful = if self.prior.chooses_messages() { "" } else { "a successful " };
        let key = self.prior_key.label(key.as_ref().unwrap_or(NO_KEY));
        let window = Window::label(self.succeeded.window());
        let since = self.since.as_ref().map(|since| format!(" and after the last {}", since.calls)).unwrap_or_default();
        format!("{act} needs {successful}{}{key}{window} before it{since}, but {cause}", self.prior)
    }

    /// Why the prerequisite is not met, and the events that show it.
    fn cause(&self, cells: &dyn Cells, key: &Key, now: Option<Nanos>) -> (String, Vec<Mark>) {
        let maybe_for_key = || self.started.newest(cells, key).max_by_key(|mark| mark.order);
        let Some(last) = self.started.last(cells, key).or_else(maybe_for_key) else {
            return match self.last_of_any_key.get(cells, NO_KEY) {
                Some(Entry { value, mark }) => {
                    (format!("the last one{} was{}", which(&mark), self.prior_key.label(&value)), vec![mark])
                }
                None => ("there was none".to_owned(), Vec::new()),
            };
        };
        let staler = self.since.as_ref().and_then(|since| Some((&since.calls, since.started.last(cells, key)?)));
        if let Some((calls, since)) = staler.filter(|(_, since)| since.order >= last.order) {
            return (format!("{calls}{} came after the last one{}", which(&since), which(&last)), vec![last, since]);
        }
        let is_too_old = |success: Mark| {
            success.order >= last.order && success.call == last.call && self.is_recent(&success, now) == Answer::No
        };
        let fate = if self.failed.newest(cells, key).any(|failure| failure.order == last.order) {
            "failed"
        } else if self.succeeded.newest(cells, key).any(is_too_old) {
            "was too long ago"
        } else {
            "had not yet returned"
        };
        (format!("the last one{} {fate}", which(&last)), vec![last])
    }
}

impl Monitor for Requires {
    fn start(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        self.judge(act, scene);
        if let Some(doubt) = self.prior.chooses(act).possible() {
            let key = self.prior_key.of(act);
            self.started.note(scene.cells, &key, act.mark(doubt));
            if let Some(value) = key.ok().filter(|key| !key.is_null()) {
                self.last_of_any_key.set(scene.cells, NO_KEY, Entry { value, mark: act.mark(None) });
            }
        }
        if let Some(since) = &self.since
            && let Some(doubt) = since.calls.chooses(act).possible()
        {
            since.started.note(scene.cells, &self.per.of(act), act.mark(doubt));
        }
    }

    fn returned(&self, act: &Act<'_>, scene: &mut Scene<'_>) {
        let Some(doubt) = self.prior.chooses(act).possible() else { return };
        let key = self.prior_key.of(act);
        let by_start = |doubt| Mark { order: act.started.order, ..act.mark(doubt) };
        let Some(may_have_failed) = Ending::Succeeded.fits(act).possible() else {
            return self.failed.note(scene.cells, &key, by_start(doubt));
        };
        let doubt = doubt.or(may_have_failed);
        if let Some(since) = &self.since {
            since.successes.note(scene.cells, &key, by_start(doubt.clone()));
        }
        self.succeeded.note(scene.cells, &key, act.mark(doubt));
    }
}
