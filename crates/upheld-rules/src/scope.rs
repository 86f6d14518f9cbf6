//! What a condition can read of a call, and of the run before it.

use upheld_model::{Map, Outcome, StepKind, Text, Value};

use crate::act::{Act, Subject};
use crate::cells::{Cells, NO_KEY};
use crate::choose::{Answer, Doubt};
use crate::condition::{Condition, Scope, Variable};
use crate::definitions::Definitions;
use crate::records::{Suppositions, View};

/// What `failed_when` and `refused_when` may read.
pub(crate) const OF_A_RESULT: [&str; 5] = ["tool", "args", "agent", "result", "result_text"];
/// What every other condition may read too.
pub(crate) const OF_A_RUN: [&str; 6] = ["approval", "outcome", "user", "turn", "now", "text"];

/// The contract and the folder that a run is judged in.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) definitions: &'a Definitions,
    pub(crate) folder: Option<&'a str>,
}

pub(crate) struct ActScope<'a> {
    act: &'a Act<'a>,
    cells: &'a dyn Cells,
    setting: Setting<'a>,
    suppositions: Suppositions,
}

/// Whether a condition can be answered only once the call has returned.
pub(crate) fn reads_ending(condition: &Condition) -> bool {
    ["result", "result_text", "outcome"].iter().any(|name| condition.reads(name))
}

impl<'a> Setting<'a> {
    pub(crate) fn new(definitions: &'a Definitions, folder_of_run: Option<&'a str>) -> Self {
        Self { definitions, folder: folder_of_run.or(definitions.folder.as_deref()) }
    }

    pub(crate) fn scope(self, act: &'a Act<'a>, cells: &'a dyn Cells) -> ActScope<'a> {
        ActScope { act, cells, setting: self, suppositions: Suppositions::default() }
    }
}

impl ActScope<'_> {
    /// A condition that reads records in doubt has an answer only if it has the same one with and without each.
    pub(crate) fn answer(&self, condition: &Condition) -> Answer {
        let first = condition.evaluate(self);
        // A model call has neither arguments nor a result, so no evidence of them is missing.
        if matches!(self.act.subject, Subject::Step(step) if step.kind == StepKind::Model)
            && first.is_err()
            && (condition.reads("args") || reads_ending(condition))
        {
            return Answer::No;
        }
        let Some(doubt) = self.suppositions.doubt() else {
            return first.map_err(|failure| self.about_the_act(&failure.why)).into();
        };
        let Ok(first) = first else { return Answer::Unknown(doubt) };
        while self.suppositions.advance() {
            if !condition.evaluate(self).is_ok_and(|other| other == first) {
                return Answer::Unknown(doubt);
            }
        }
        first.into()
    }

    fn about_the_act(&self, why: &Doubt) -> Doubt {
        let act = self.act.to_string();
        if why.contains(&act) { why.clone() } else { format!("{act}: {why}").into() }
    }

    fn recorded(&self, part: &str, value: Option<impl Into<Value>>) -> Result<Value, Doubt> {
        value.map(Into::into).ok_or_else(|| format!("{} has no recorded {part}", self.act).into())
    }

    fn user(&self) -> Result<Value, Doubt> {
        let newest = self.setting.definitions.user.as_ref().and_then(|user| user.get(self.cells, NO_KEY));
        match newest {
            Some(entry) if entry.value.is_null() => {
                Err(format!("the user's message before {} has no recorded text", self.act).into())
            }
            Some(entry) => Ok(entry.value),
            None => Err(format!("no user message is recorded before {}", self.act).into()),
        }
    }

    fn approval(&self) -> Result<Value, Doubt> {
        let Some(approval) = self.act.call().and_then(|call| call.approval.as_deref()) else {
            return Err(format!(
                "{} needs a receipt of what a person saw or approved, which only a guard's ledger holds",
                self.act
            )
            .into());
        };
        let members = [
            ("previewed", approval.is_previewed.into()),
            ("approvers", approval.approvers.into()),
            ("out_of_band", approval.is_out_of_band.into()),
        ];
        Ok(Map::from_iter(members).into())
    }

    fn text(&self) -> Option<Text> {
        if let Subject::Message(message) = self.act.subject { message.text.clone() } else { None }
    }
}

impl Scope for ActScope<'_> {
    fn variable(&self, name: &str) -> Result<Variable<'_>, Doubt> {
        let (act, call) = (self.act, self.act.call());
        let turn = call.and_then(|call| call.turn.as_ref());
        let value = match name {
            "tool" => self.recorded("tool", act.name().cloned())?,
            "args" => act.args()?.clone(),
            "agent" => self.recorded("agent", act.agent().cloned())?,
            "result" => act.result()?.clone(),
            "result_text" => match call.and_then(|call| call.result_as_text()) {
                Some(text) => text.into(),
                None => act.result()?.clone(),
            },
            "outcome" => match act.outcome() {
                Outcome::Returned | Outcome::Pending => return Err(act.open_outcome()),
                outcome => outcome.name().into(),
            },
            "approval" => self.approval()?,
            "user" => self.user()?,
            "text" => self.recorded("text", self.text())?,
            "turn.calls" => self.recorded("turn", turn.map(|turn| turn.calls as u64))?,
            "turn.text" => self.recorded("text of its turn", turn.and_then(|turn| turn.text.clone()))?,
            "now" => return act.time.map(Variable::Time).ok_or_else(|| format!("{act} has no recorded time").into()),
            _ => {
                let Definitions { resources, constants, .. } = self.setting.definitions;
                if let Some(resource) = resources.iter().find(|resource| resource.name == name) {
                    let view = View { resource, cells: self.cells, now: act.time, suppositions: &self.suppositions };
                    return Ok(Variable::Records(Box::new(view)));
                }
                self.recorded(name, constants.get(name).cloned())?
            }
        };
        Ok(Variable::Value(value))
    }

    fn folder(&self) -> Option<&str> {
        self.setting.folder
    }
}
