use serde::{Deserialize, Serialize};
use upheld_model::Value;

use super::Record;
use crate::choose::Doubt;
use crate::findings::Fault;
use crate::monitor::Scene;
use crate::records::Sign;

/// How many records there are for one key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(super) sure: usize,
    pub(super) doubtful: usize,
    pub(super) doubt: Option<Doubt>,
}

impl Tally {
    pub(super) fn count(&mut self, doubt: Option<&Doubt>, sign: Sign) {
        let count = if doubt.is_some() { &mut self.doubtful } else { &mut self.sure };
        *count = if sign == Sign::Added { *count + 1 } else { count.saturating_sub(1) };
        self.doubt = doubt.cloned().or(self.doubt.take()).filter(|_| self.doubtful > 0);
    }

    pub(super) fn most(&self) -> usize {
        self.sure + self.doubtful
    }

    /// Blames `record` if the tally, which includes it, is past `limit`.
    pub(super) fn keep_to(
        &self,
        limit: usize,
        key: &Value,
        record: &Record<'_>,
        scene: &mut Scene<'_>,
        line: impl FnOnce() -> String,
    ) {
        if self.sure > limit && record.doubt.is_none() {
            scene.findings.tally(Fault::Breach, key, record.call(), line);
        } else if let Some(doubt) = self.doubt.as_ref().filter(|_| self.most() > limit) {
            scene.findings.doubt(record.call(), doubt);
        }
    }
}
