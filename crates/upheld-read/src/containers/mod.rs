//! The encodings that spans are stored in. Each fills a [`crate::spans::Span`], and knows nothing of agents.

pub(crate) mod console;
pub(crate) mod jaeger;
pub(crate) mod otlp_json;
pub(crate) mod otlp_protobuf;

use crate::InputFormat;

pub(crate) const FORMATS: &[&InputFormat] =
    &[&otlp_json::FORMAT, &otlp_protobuf::FORMAT, &console::FORMAT, &jaeger::FORMAT];
