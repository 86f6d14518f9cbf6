//! What a receiver needs beyond a reader of files: it cannot tell from the end of its input that a trace is whole.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use prost::Message;
use upheld_model::Nanos;

use super::{Piece, Reduced, Reducer, Tie, remote, tie_of, wire};
use crate::Options;
use crate::containers::otlp_protobuf;
use crate::spans::Trace;

/// What the spans of a trace show so far.
pub struct Outline {
    pub tie: Tie,
    /// Why there must be more of it.
    pub lack: Option<String>,
    /// From its first start to its last end.
    pub time: Range<Nanos>,
}

#[derive(Message)]
struct Resources {
    #[prost(bytes = "vec", repeated, tag = "1")]
    each: Vec<Vec<u8>>,
}

impl Reducer<'_> {
    /// Reads one OTLP request, and notes for [`outline`] which parents are another service's.
    ///
    /// A span may take two bytes on the wire and hundreds in memory. So this gives up, with `None`, past about
    /// `most_spans`. Each resource, and each fault, may count as one.
    pub fn export(mut self, source: &str, request: &[u8], is_json: bool, most_spans: usize) -> Option<Reduced> {
        // Protobuf's JSON leaves out an empty list.
        if is_json && request.iter().filter(|byte| !byte.is_ascii_whitespace()).eq(b"{}") {
            return Some(Reduced::default());
        }
        if !is_json && wire::is_crowded(request, most_spans) {
            return None;
        }
        // The request itself takes one, and one must be left over to show that nothing went without.
        self.harvester.room = most_spans.saturating_add(2);
        let mut reduced = if is_json { self.json(source, request) } else { self.protobuf(source, &resources(request)) };
        if self.harvester.room == 0 {
            return None;
        }
        let parents = if is_json { remote::in_json(request) } else { remote::in_protobuf(request) };
        let mut by_trace: HashMap<_, Vec<_>> = HashMap::default();
        parents.into_iter().for_each(|(trace, parent)| by_trace.entry(trace).or_default().push(parent));
        for piece in &mut reduced.pieces {
            piece.remote_parents = by_trace.remove(&piece.trace).unwrap_or_default().into();
        }
        Some(reduced)
    }
}

/// A request without the fields of a later OTLP, which a receiver must ignore and a file's framing cannot hold.
fn resources(request: &[u8]) -> Cow<'_, [u8]> {
    if otlp_protobuf::last_joint(request) == Some(request.len()) {
        return request.into();
    }
    Resources::decode(request).map_or(request.into(), |known| known.encode_to_vec().into())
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
