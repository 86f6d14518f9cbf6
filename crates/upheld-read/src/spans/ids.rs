//! The ids of traces and spans, which are the same whichever way they were spelled.
//!
//! OTLP/JSON writes hex, protobuf's own JSON writes base64, and the console exporter puts `0x` in front. Any other
//! text, as in a trace written by hand, still tells one id from another.

use std::hash::BuildHasher;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use serde::{Deserialize, Serialize};
use upheld_model::Text;

/// The default stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SpanId(u64);

impl SpanId {
    #[inline]
    pub(crate) fn parse(text: &str) -> Self {
        match from_hex(text.strip_prefix("0x").unwrap_or(text)) {
            Some(id) => Self(id),
            None => Self::from_bytes(from_base64(text).as_deref().unwrap_or(text.as_bytes())),
        }
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        let hashed = |_| if bytes.is_empty() { 0 } else { foldhash::quality::FixedState::default().hash_one(bytes) };
        Self(bytes.try_into().map_or_else(hashed, u64::from_be_bytes))
    }

    pub(crate) fn is_given(self) -> bool {
        self.0 != 0
    }
}

impl std::fmt::Display for SpanId {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

/// In lower-case hex, if it is any spelling of bytes.
pub(crate) fn trace_id(text: &str) -> Text {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    if digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return digits.to_ascii_lowercase().into();
    }
    from_base64(text).map_or_else(|| text.into(), |bytes| hex::encode(bytes).into())
}

/// The usual 16 digits are read with no branch, which random ones would defeat.
#[inline]
fn from_hex(text: &str) -> Option<u64> {
    let Ok(digits) = <[u8; 16]>::try_from(text.as_bytes()) else { return u64::from_str_radix(text, 16).ok() };
    let is_hex = digits.iter().fold(true, |all, digit| all & digit.is_ascii_hexdigit());
    let packed = |half: u64| {
        const ONES: u64 = u64::MAX / 0xFF;
        let nibbles = (half & (0xF * ONES)).wrapping_add((half >> 6 & ONES).wrapping_mul(9));
        let bytes = (nibbles | nibbles >> 4) & 0x00FF_00FF_00FF_00FF;
        let pairs = (bytes | bytes >> 8) & 0x0000_FFFF_0000_FFFF;
        (pairs | pairs >> 16) & 0xFFFF_FFFF
    };
    let whole = u128::from_be_bytes(digits);
    is_hex.then(|| packed((whole >> 64) as u64) << 32 | packed(whole as u64))
}

/// Ids are 8 or 16 bytes long, so their base64 is always padded.
fn from_base64(text: &str) -> Option<Vec<u8>> {
    text.ends_with('=').then(|| BASE64_STANDARD.decode(text).or_else(|_| BASE64_URL_SAFE.decode(text)).ok())?
}
