use std::collections::{BTreeMap, BTreeSet};

use upheld_model::{Needs, Text};

use crate::cells::Slots;
use crate::choose::{Ending, Target};
use crate::records::Resource;

/// What a contract defines for its rules, and what they have asked for so far.
#[derive(Debug, Default)]
pub(crate) struct Context {
    pub(super) slots: Slots,
    pub(super) needs: Needs,
    pub(super) groups: BTreeMap<Text, Vec<Target>>,
    pub(super) resources: Vec<Resource>,
    pub(super) used_resources: BTreeSet<usize>,
}

impl Context {
    pub(super) fn not_refused(&self) -> Ending {
        Ending::NotRefused { has_refused_when: false }
    }
}
