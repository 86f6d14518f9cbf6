//! A session that judges nothing, and gives its events as a run. Both thus mean the same by what they are told.

use std::sync::Arc;

use foldhash::HashMap;
use upheld_model::{Run, Text};

use super::Session;
use super::feed::Happening;

impl Session {
    /// One whose events wait for [`Session::into_run`], and never reach a monitor.
    pub fn transcribing() -> Self {
        Self { is_transcript: true, ..Self::default() }
    }

    /// The calls in flight are `pending`, and return last.
    pub fn into_run(mut self, id: Text) -> Run {
        self.let_go();
        let mut run = Run::new(id);
        let (mut positions, mut pending) = (HashMap::default(), Vec::new());
        run.folder = self.folder;
        for event in self.waiting {
            match event.what {
                Happening::Message(message) => run.say(message),
                Happening::Start { call, is_in_flight: true, .. } => {
                    pending.push(run.start(Arc::unwrap_or_clone(call)))
                }
                Happening::Start { ticket, call, .. } => {
                    _ = positions.insert(ticket, run.start(Arc::unwrap_or_clone(call)))
                }
                Happening::Return { ticket, .. } => {
                    positions.remove(&ticket).into_iter().for_each(|own| run.finish(own))
                }
            }
        }
        pending.into_iter().for_each(|position| run.finish(position));
        run
    }
}
