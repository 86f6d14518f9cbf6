//! A contract's `failed_when` and `refused_when`, which find the failures that hide in results.

use upheld_model::Outcome;

use crate::condition::{Condition, Scope};

#[derive(Debug, Default)]
pub(crate) struct Outcomes {
    pub(crate) failed: Option<Sign>,
    pub(crate) refused: Option<Sign>,
}

/// What shows that a call ended in some way.
#[derive(Debug)]
pub(crate) enum Sign {
    Never,
    When(Condition),
}

impl Outcomes {
    pub(crate) fn conditions(&self) -> impl Iterator<Item = &Condition> {
        [&self.failed, &self.refused].into_iter().filter_map(|sign| match sign {
            Some(Sign::When(condition)) => Some(condition),
            _ => None,
        })
    }

    /// The outcome of the call in `scope`, of which the source says `recorded`.
    pub(crate) fn refine(&self, recorded: Outcome, scope: &dyn Scope) -> Outcome {
        if matches!(recorded, Outcome::Pending | Outcome::Refused) {
            return recorded;
        }
        let (mut is_judged, mut has_erred) = (false, false);
        for (sign, outcome) in [(&self.refused, Outcome::Refused), (&self.failed, Outcome::Failed)] {
            match sign.as_ref().map(|sign| sign.shows(scope)) {
                Some(Some(true)) => return outcome,
                Some(Some(false)) => is_judged = true,
                Some(None) => has_erred = true,
                None => {}
            }
        }
        if recorded == Outcome::Returned && is_judged && !has_erred { Outcome::Succeeded } else { recorded }
    }
}

impl Sign {
    /// A result that lacks the field read does not show the sign.
    fn shows(&self, scope: &dyn Scope) -> Option<bool> {
        let Self::When(condition) = self else { return Some(false) };
        condition.evaluate(scope).map_or_else(|failure| failure.is_missing_field.then_some(false), Some)
    }
}
