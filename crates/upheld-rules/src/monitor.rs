//! The shape that every rule has.

use std::fmt::Debug;

use upheld_model::{Run, World};

use crate::act::Act;
use crate::cells::Cells;
use crate::findings::Findings;
use crate::records::Change;
use crate::scope::Setting;

/// Judges a stream of events by one rule. It is immutable: all that it remembers is in the cells.
pub(crate) trait Monitor: Debug + Send + Sync {
    /// A call starts, or a message or another step occurs.
    fn start(&self, _act: &Act<'_>, _scene: &mut Scene<'_>) {}

    /// A call returns. A message returns as soon as it occurs.
    fn returned(&self, _act: &Act<'_>, _scene: &mut Scene<'_>) {}

    /// The run's records change.
    fn changed(&self, _change: &Change<'_>, _scene: &mut Scene<'_>) {}

    fn end(&self, _run: &Run, _scene: &mut Scene<'_>) {}

    /// Judges a world in place of a run.
    fn judge_world(&self, _world: &World, _scene: &mut Scene<'_>) {}

    fn why_world_is_needed(&self) -> Option<String> {
        None
    }

    /// The resources that it reads of a world.
    fn world_resources(&self) -> Vec<&str> {
        Vec::new()
    }

    /// False where the arguments leave a rule that could prevent a call with only a lower bound.
    fn can_prevent(&self) -> bool {
        true
    }
}

/// What a monitor works with.
pub(crate) struct Scene<'a> {
    pub(crate) cells: &'a mut dyn Cells,
    pub(crate) findings: &'a mut Findings,
    pub(crate) setting: Setting<'a>,
}
