//! Formats in which one document is a whole run, already in order.

mod attest;

use upheld_model::Text;
use upheld_model::json::JsonError;

use crate::members::Members;
use crate::{InputFormat, Options, Recording};

pub(crate) const FORMATS: &[&InputFormat] = &[&attest::FORMAT];

/// A source, and the line in its block where a document starts.
pub(crate) type Origin<'a> = (&'a Text, usize);

/// Gives `None` for an object in no known format.
pub(crate) fn read(
    document: &Members<'_>,
    options: &Options,
    origin: Origin<'_>,
) -> Option<Result<Recording, JsonError>> {
    let is_attest = options.allows(&attest::FORMAT) && attest::recognises(document);
    is_attest.then(|| attest::read(document, &options.needs, origin))
}

/// Whether a model's finish reasons, as written, say that it stopped to call tools.
pub(crate) fn asks_for_tools(finish_reasons: &str) -> bool {
    ["tool_call", "tool-call", "tool_use", "function_call"].iter().any(|reason| finish_reasons.contains(reason))
}
