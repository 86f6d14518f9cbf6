//! What a contract defines besides its rules, as the engine uses it.

use upheld_model::{Map, Text};

use crate::act::Subject;
use crate::cells::{Entry, Slot};
use crate::choose::Target;
use crate::condition::Condition;
use crate::outcomes::Outcomes;
use crate::records::Resource;

#[derive(Debug, Default)]
pub(crate) struct Definitions {
    pub(crate) constants: Map,
    pub(crate) resources: Vec<Resource>,
    pub(crate) tests: Vec<Test>,
    pub(crate) outcomes: Outcomes,
    /// The newest user message, if a condition reads it.
    pub(crate) user: Option<Slot<Entry>>,
    /// The contract's own folder, for runs that do not record theirs.
    pub(crate) folder: Option<Text>,
}

/// The `when` of a rule or a group. The engine answers it once for each act, however many rules ask.
#[derive(Debug)]
pub(crate) struct Test {
    pub(crate) of: Vec<Target>,
    pub(crate) condition: Condition,
    pub(crate) reads_ending: bool,
    pub(crate) is_used: bool,
}

impl Test {
    #[inline]
    pub(crate) fn is_asked_of(&self, subject: Subject<'_>) -> bool {
        self.is_used && self.of.iter().any(|target| target.names(subject, true))
    }
}
