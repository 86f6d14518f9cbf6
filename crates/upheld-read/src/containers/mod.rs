//! The encodings that spans are stored in. Each fills a [`crate::spans::Span`], and knows nothing of agents.

pub(crate) mod otlp_json;
