//! A proxy for the Model Context Protocol. [`relay`] decides what becomes of each message, and the transports carry it.

pub(crate) mod http;
pub(crate) mod relay;
pub(crate) mod stdio;

pub(crate) fn too_long() -> String {
    format!("a message is longer than the limit of {} MiB", upheld::model::limits::MESSAGE_BYTES >> 20)
}
