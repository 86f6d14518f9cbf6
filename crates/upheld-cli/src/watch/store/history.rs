//! The runs of lone model calls, which only their histories tie together.

use std::io::Write;
use std::time::Duration;

use upheld::pieces::{LoneCall, Tie};

use super::{PAST_THE_HORIZON, Result, Store};
use crate::watch::archive::{Key, Known, Run};

impl<W: Write> Store<'_, W> {
    /// Settles the quiet lone calls in the order that they began, since each may continue an earlier one.
    pub(super) fn settle_lone_calls(&mut self, now: Duration) -> Result<()> {
        while let Some((_, key)) = self.lone.pop_first() {
            let outline = self.open.get(&key).and_then(|trace| trace.outline.as_ref());
            if outline.is_some_and(|outline| matches!(outline.tie, Tie::History(_))) {
                self.settle(key, now)?;
            }
        }
        Ok(())
    }

    pub(super) fn run_of_history(&mut self, call: &LoneCall, trace: Key, earlier: Option<&Run>) -> Result<Run> {
        let key = self.key("history", trace);
        let links = call.continues.iter().flatten().map(|link| self.archive.take_link(self.key("link", link)));
        let continued = first_known(links)?;
        // The call that it continues may still come.
        let wants = call.continues.iter().flatten().filter(|_| continued.is_none()).map(|link| ("want", link));
        let left: Vec<_> = wants.chain(call.leaves.iter().map(|link| ("link", link))).collect();
        let run = match continued {
            Some(known) => self.run_known_as(known, key)?,
            None => self.run_among(earlier.filter(|run| run.is_history), key)?,
        };
        left.into_iter()
            .try_for_each(|link| self.archive.leave_link(self.key(link.0, link.1), trace, call.start, &run))?;
        Ok(Run { is_history: true, ..run })
    }

    /// Joins to `run` the calls that continue a late `call`, and had to begin a run without it.
    pub(super) fn adopt_sequel(&mut self, run: &mut Run, call: &LoneCall, now: Duration) -> Result<()> {
        let wants = call.leaves.iter().map(|link| self.archive.take_later_link(self.key("want", link), call.start));
        match first_known(wants)? {
            Some(Known::Kept(mut sequel)) if sequel.number != run.number => {
                for pieces in
                    self.archive.pieces_of_run(sequel.number)?.chunk_by(|one, other| one.trace() == other.trace())
                {
                    let Some(trace) = pieces.first().map(|piece| self.key_of_trace(piece)) else { continue };
                    self.take_over(run, &mut sequel, trace, now)?;
                    self.keep(run, trace, pieces)?;
                    self.open.entry(trace).and_modify(|open| open.run = Some(run.number));
                }
            }
            Some(Known::Forgotten) => run.loss = Some(PAST_THE_HORIZON.to_owned()),
            _ => {}
        }
        Ok(())
    }
}

fn first_known(mut links: impl Iterator<Item = Result<Known>>) -> Result<Option<Known>> {
    links.find(|known| !matches!(known, Ok(Known::Never))).transpose()
}
