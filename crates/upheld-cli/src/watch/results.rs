//! Judges a run, writes its line, and counts it.

use std::io::Write;
use std::mem;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use upheld::pieces::{Judge, Outline, Piece};

use super::WatchError;
use super::metrics::Metrics;

/// A result that a later one may supersede.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Written {
    index: usize,
    /// The run's, and then its rules'.
    statuses: Vec<u8>,
}

pub(super) struct Results<'c, W> {
    pub(super) judge: &'c Judge<'c>,
    pub(super) out: W,
    pub(super) metrics: Arc<Metrics>,
    /// When the receiver began to listen, in nanoseconds since 1970.
    pub(super) started: i64,
}

#[derive(Serialize)]
struct Marks<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    cut_short: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    supersedes: Vec<usize>,
}

impl<W: Write> Results<'_, W> {
    /// Why a trace may lack spans.
    pub(super) fn flaw(&self, outline: &Outline) -> Option<String> {
        let began_earlier = "it began before the receiver did, so its first spans may have gone elsewhere";
        outline.lack.clone().or_else(|| outline.time.contains(&self.started).then(|| began_earlier.to_owned()))
    }

    /// Replaces the `standing` results with those of `pieces`.
    pub(super) fn write(
        &mut self,
        pieces: &[Piece],
        cut_short: Option<&str>,
        standing: &mut Vec<Written>,
    ) -> Result<(), WatchError> {
        let report = self.judge.collect(pieces)?;
        for error in &report.summary.remarks.errors {
            self.metrics.errors.inc();
            self.metrics.complain("error", || error.message.clone());
        }
        if report.runs.is_empty() {
            self.metrics.left_out.inc();
            return Ok(());
        }
        let mut superseded = mem::take(standing).into_iter();
        for mut run in report.runs {
            if let Some(why) = cut_short {
                run.cut_short(why);
            }
            let index = self.metrics.lines.inc() as usize;
            (run.recording.source, run.recording.index) = (format!("watch-{}", self.started / 1_000_000).into(), index);
            let of_rules = run.results().map(|(_, result)| result.status);
            let statuses: Vec<u8> = [run.status()].into_iter().chain(of_rules).map(|status| status as u8).collect();
            let supersedes = superseded.as_slice().iter().map(|earlier| earlier.index).collect();
            run.write_line(&Marks { cut_short, supersedes }, &mut self.out)?;

            let earlier = superseded.next().map(|earlier| earlier.statuses).unwrap_or_default();
            self.metrics.count_statuses(&earlier, &statuses);
            superseded.by_ref().for_each(|joined| self.metrics.count_statuses(&joined.statuses, &[]));
            standing.push(Written { index, statuses });
        }
        Ok(())
    }
}
