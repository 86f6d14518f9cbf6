use std::collections::{BTreeMap, BTreeSet};

use upheld_model::{NamePattern, NameSet, Needs, Text};

use crate::cells::Slots;
use crate::choose::{Ending, Target};
use crate::definitions::Definitions;
use crate::kept::ResultReads;
use crate::near_names::Vouchers;
use crate::outcomes::Sign;
use crate::toolbox::Toolbox;

/// What a contract defines for its rules, and what they have asked for so far.
#[derive(Debug, Default)]
pub(crate) struct Context {
    pub(super) slots: Slots,
    pub(super) needs: Needs,
    pub(super) result_reads: ResultReads,
    pub(super) definitions: Definitions,
    pub(super) groups: BTreeMap<Text, Vec<Target>>,
    pub(super) toolbox: Option<Toolbox>,
    /// The names of constants and resources, which conditions may read.
    pub(super) variables: Vec<Text>,
    /// The tools that the contract spells out.
    pub(super) mentioned: NameSet,
    /// The names and patterns of the rule at hand.
    pub(super) named_lately: Vec<NamePattern>,
    pub(super) vouchers: Vouchers,
    /// Whether a monitor reads how a call ends at its start.
    pub(super) foresees_results: bool,
    pub(super) used_resources: BTreeSet<usize>,
}

impl Context {
    pub(super) fn not_refused(&self) -> Ending {
        Ending::NotRefused { has_refused_when: matches!(self.definitions.outcomes.refused, Some(Sign::When(_))) }
    }
}
