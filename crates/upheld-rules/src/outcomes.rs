//! A contract's `failed_when` and `refused_when`, which find the failures that hide in results.

use upheld_model::{Call, Needs, Outcome};

use crate::condition::{Condition, Scope};

#[derive(Debug, Default)]
pub(crate) struct Outcomes {
    pub(crate) failed: Option<Sign>,
    pub(crate) refused: Option<Sign>,
    /// What was not asked of a reader is absent though it may have been recorded.
    pub(crate) asked_for: Needs,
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

    /// The outcome of `call`, which is the one in `scope`.
    pub(crate) fn refine(&self, call: &Call, scope: &dyn Scope) -> Outcome {
        let recorded = call.outcome;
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
        match recorded {
            Outcome::Returned if is_judged && !has_erred => Outcome::Succeeded,
            // The contract says that the source's word is not enough.
            Outcome::Succeeded if has_erred && self.lacks_evidence(call) => Outcome::Returned,
            _ => recorded,
        }
    }

    fn lacks_evidence(&self, Call { tool, args, result, .. }: &Call) -> bool {
        let reads = |name| self.conditions().any(|condition| condition.reads(name));
        let Needs { args: with_args, results: with_results, .. } = &self.asked_for;
        result.value().is_none() && with_results.contains(tool) && (reads("result") || reads("result_text"))
            || args.value().is_none() && with_args.contains(tool) && reads("args")
    }
}

impl Sign {
    /// A result that lacks the field read does not show the sign.
    fn shows(&self, scope: &dyn Scope) -> Option<bool> {
        let Self::When(condition) = self else { return Some(false) };
        condition.evaluate(scope).map_or_else(|failure| failure.is_missing_field.then_some(false), Some)
    }
}
