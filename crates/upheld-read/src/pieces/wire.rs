//! Walks a protobuf request without decoding it. Faults are left for the main pass to report.

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use upheld_model::limits::NESTING;

/// From a request down to a span, by the numbers of the fields.
pub(super) const WAY_TO_SPANS: [u32; 3] = [1, 2, 2];
/// This many attributes, events or values take about the memory of one span.
const VALUES_IN_SPAN: usize = 8;

/// Whether decoding it would take more memory than `most` spans do. Each of its parts may be just two bytes long.
pub(super) fn is_crowded(request: &[u8], most: usize) -> bool {
    let mut is_crowded = false;
    for depth in 1..=WAY_TO_SPANS.len() {
        let mut parts = 0;
        each_below(request, WAY_TO_SPANS.split_at(depth).0, &mut |_| parts += 1);
        is_crowded |= parts > most;
    }
    // Spans are decoded one at a time, and few are long enough to need counting.
    each_below(request, &WAY_TO_SPANS, &mut |span| {
        is_crowded |= span.len() / 2 / VALUES_IN_SPAN > most && values_in(span, NESTING) / VALUES_IN_SPAN > most;
    });
    is_crowded
}

pub(super) fn each_below(message: &[u8], way: &[u32], visit: &mut impl FnMut(&[u8])) {
    let Some((wanted, rest_of_way)) = way.split_first() else { return visit(message) };
    fields(message).filter(|(number, _)| number == wanted).for_each(|(_, inner)| each_below(inner, rest_of_way, visit));
}

/// Text is taken for a message too, but soon fails to be one.
fn values_in(message: &[u8], depth: usize) -> usize {
    depth.checked_sub(1).map_or(0, |depth| fields(message).map(|(_, inner)| 1 + values_in(inner, depth)).sum())
}

/// Those that hold a message, text or bytes, each with its number.
fn fields(mut message: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    std::iter::from_fn(move || {
        while !message.is_empty() {
            let (number, wire_type) = decode_key(&mut message).ok()?;
            if wire_type == WireType::LengthDelimited {
                let length = decode_varint(&mut message).ok()?.try_into().ok()?;
                return Some((number, message.split_off(..length)?));
            }
            skip_field(wire_type, number, &mut message, DecodeContext::default()).ok()?;
        }
        None
    })
}
