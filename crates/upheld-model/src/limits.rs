//! Every limit, in one table. Each is well above real use, and a refusal names the one that was passed.

/// Bytes in one JSON or YAML document, after decompression. A file of many documents has no limit.
pub const DOCUMENT_BYTES: usize = 256 << 20;

/// Bytes in a contract file or a statement.
pub const CONTRACT_BYTES: usize = 4 << 20;

/// Lists and maps inside one another, in a value that is read.
pub const NESTING: usize = 128;

/// Values that the aliases of one YAML document may expand to.
pub const ALIASED_VALUES: usize = 100_000;

/// Tool calls in one run.
pub const CALLS: usize = 10_000_000;

/// Significant digits in a number.
pub const DIGITS: usize = 1_000;

/// The size of a number's decimal exponent, in either direction.
pub const EXPONENT: i64 = 400;

/// Violations, or calls that could not be judged, that one explanation spells out. The rest are counted.
pub const FINDINGS_LISTED: usize = 5;

/// Characters of one value in a message.
pub const SHOWN_CHARS: usize = 80;
