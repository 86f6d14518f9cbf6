//! From spans to runs. A container gives a [`Span`], a dialect says what it means, a [`Batch`] keeps that as a small
//! fact, and [`assemble`] puts the facts of a run in order.

mod assemble;
mod batch;
mod dialects;
mod ids;
mod mapping;
mod messages;
mod results;
mod span;
mod threads;
mod trace;

pub(crate) use assemble::assemble;
pub(crate) use batch::{Batch, Extract, Mark};
pub(crate) use dialects::{Seen, keep};
pub(crate) use ids::{SpanId, trace_id};
pub use mapping::SpanMapping;
pub(crate) use span::{Attributes, Span, SpanEvent};
pub use threads::{Link, LoneCall, Threads};
pub(crate) use threads::{lone_call, threads};
pub(crate) use trace::{Shelf, Stretch, Trace};
