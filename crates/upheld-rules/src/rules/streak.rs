use serde::{Deserialize, Serialize};
use upheld_model::Value;

use crate::choose::{Answer, Doubt};

/// For how many calls in a row something has been so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Streak {
    pub(crate) sure: usize,
    possible: usize,
    doubt: Option<Doubt>,
    breaks: u64,
}

impl Streak {
    pub(crate) fn extend(&mut self, goes_on: Answer) {
        match goes_on {
            Answer::Yes => (self.sure, self.possible) = (self.sure + 1, self.possible + 1),
            Answer::No => *self = Self { breaks: self.breaks + 1, ..Self::default() },
            Answer::Unknown(doubt) => {
                *self = Self { sure: 0, possible: self.possible + 1, doubt: Some(doubt), breaks: self.breaks + 1 }
            }
        }
    }

    /// Tells this streak from the earlier ones.
    pub(crate) fn id(&self) -> Value {
        self.breaks.into()
    }

    pub(crate) fn reaches(&self, length: usize) -> Answer {
        match &self.doubt {
            Some(doubt) if self.sure < length && self.possible >= length => Answer::Unknown(doubt.clone()),
            _ => (self.sure >= length).into(),
        }
    }
}
