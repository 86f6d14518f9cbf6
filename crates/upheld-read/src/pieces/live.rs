//! What a receiver needs beyond a reader of files: it cannot tell from the end of its input that a trace is whole.

use std::ops::Range;

use foldhash::HashMap;
use upheld_model::Nanos;

use super::{Piece, Reduced, Reducer, Tie, remote, tie_of};
use crate::Options;
use crate::spans::Trace;

/// What the spans of a trace show so far.
pub struct Outline {
    pub tie: Tie,
    /// Why there must be more of it.
    pub lack: Option<String>,
    /// From its first start to its last end.
    pub time: Range<Nanos>,
}

impl Reducer<'_> {
    /// Reads one OTLP request, and notes for [`outline`] which parents are another service's.
    pub fn export(&mut self, source: &str, request: &[u8], is_json: bool) -> Reduced {
        // Protobuf's JSON leaves out an empty list.
        if is_json && request.iter().filter(|byte| !byte.is_ascii_whitespace()).eq(b"{}") {
            return Reduced::default();
        }
        let (mut reduced, parents) = if is_json {
            (self.json(source, request), remote::in_json(request))
        } else {
            (self.protobuf(source, request), remote::in_protobuf(request))
        };
        let mut by_trace: HashMap<_, Vec<_>> = HashMap::default();
        parents.into_iter().for_each(|(trace, parent)| by_trace.entry(trace).or_default().push(parent));
        for piece in &mut reduced.pieces {
            piece.remote_parents = by_trace.remove(&piece.trace).unwrap_or_default().into();
        }
        reduced
    }
}

/// Give all the pieces of one trace.
pub fn outline<'p>(pieces: impl IntoIterator<Item = &'p Piece>, options: &Options) -> Outline {
    let (mut trace, mut remote_parents) = (Trace::default(), Vec::new());
    for piece in pieces {
        trace.id.clone_from(&piece.trace);
        piece.add_to(&mut trace);
        remote_parents.extend_from_slice(&piece.remote_parents);
    }
    let damage = trace.damage.as_ref().map(|gap| gap.reason.clone());
    Outline { tie: tie_of(&trace, options), lack: damage.or_else(|| trace.lack(&remote_parents)), time: trace.time() }
}
