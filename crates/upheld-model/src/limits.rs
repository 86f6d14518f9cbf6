//! Every limit, in one table. Each is well above real use, and a refusal names the one that was passed.

/// Bytes in one JSON or YAML document, after decompression. A file of many documents has no limit.
pub const DOCUMENT_BYTES: usize = 256 << 20;

/// Bytes in a contract file or a statement.
pub const CONTRACT_BYTES: usize = 4 << 20;

/// Bytes in one message that passes through the proxy, or comes to the MCP server.
pub const MESSAGE_BYTES: usize = 64 << 20;

/// Calls that wait in the proxy for an answer from its client's user.
pub const OPEN_QUESTIONS: usize = 1_024;

/// Bytes in one request to the receiver, before or after decompression.
pub const EXPORT_BYTES: usize = 64 << 20;

/// Spans and log records in one request to the receiver.
pub const EXPORT_SPANS: usize = 131_072;

/// Connections that the receiver serves at once. Others wait.
pub const CONNECTIONS: usize = 2_048;

/// The latest runs whose ids the receiver knows past the horizon, so that a straggler is not taken for a run.
pub const RUNS_REMEMBERED: i64 = 10_000_000;

/// Lists and maps inside one another, in a value that is read.
pub const NESTING: usize = 128;

/// Values that the aliases of one YAML document may expand to.
pub const ALIASED_VALUES: usize = 100_000;

/// Bytes of strings and keys that the aliases of one YAML document may expand to.
pub const ALIASED_BYTES: usize = 16 << 20;

/// Schemas that an import copies into the `inputs` of one action, following references.
pub const IMPORTED_SCHEMAS: usize = 5_000;

/// Tool calls in one run. Each record of a call counts, even where two turn out to be of one call.
pub const CALLS: usize = 1_000_000;

/// Significant digits in a number.
pub const DIGITS: usize = 1_000;

/// The size of a number's decimal exponent, in either direction.
pub const EXPONENT: i64 = 400;

/// Bytes in one condition.
pub const CONDITION_BYTES: usize = 64 << 10;

/// Brackets, operators and fields applied to one another's results in a condition. `&&` and `||` do not count.
pub const CONDITION_NESTING: usize = 64;

/// Steps in one evaluation of a condition. A step is one operation, one item or 16 bytes of text.
pub const CONDITION_STEPS: usize = 10_000_000;

/// Bytes in a compiled regular expression that a condition spells out.
pub const WRITTEN_REGEX_BYTES: usize = 10 << 20;

/// Bytes in a compiled regular expression that a condition computes or reads.
pub const COMPUTED_REGEX_BYTES: usize = 1 << 20;

/// Values that the explanation of a condition shows.
pub const READS_LISTED: usize = 8;

/// Violations, or calls that could not be judged, that one explanation spells out. The rest are counted.
pub const FINDINGS_LISTED: usize = 5;

/// Characters of one value in a message.
pub const SHOWN_CHARS: usize = 80;

/// Records that may or may not exist, with and without each of which one condition is tried.
pub const RECORDS_IN_DOUBT: usize = 8;

/// Names and patterns in one group, with those of the groups inside it.
pub const GROUP_MEMBERS: usize = 10_000;

/// Bytes in a completion specification or observation.
pub const COMPLETION_BYTES: usize = 32 << 20;

/// Predicates in a completion document. Its artifacts and its non-goals have the same limit.
pub const PREDICATES: usize = 4_096;

/// Pieces of evidence in an observation, and references to them from all its predicates.
pub const EVIDENCE: usize = 65_536;

/// Effects in an observation.
pub const EFFECTS: usize = 250_000;

/// Bytes in an id, a producer or a media type of a completion document.
pub const IDENTIFIER_BYTES: usize = 512;

/// Bytes in an objective, a description, a non-goal or a locator of a completion document.
pub const DESCRIPTION_BYTES: usize = 16 << 10;

/// Violations that a completion report spells out. The rest are counted.
pub const VIOLATIONS_LISTED: usize = 256;

/// Changed files, broken rules or lines of a command's output that a checklist shows for one predicate.
pub const CHECKLIST_LINES: usize = 20;

/// Bytes that are kept from the end of a command's output. All of it is digested.
pub const COMMAND_TAIL_BYTES: usize = 16 << 10;

/// Statements in one request to the MCP server.
pub const MCP_STATEMENTS: usize = 200;

/// Calls, errors or notes in one list of an MCP answer. The rest are counted.
pub const MCP_LISTED: usize = 50;

/// Runs that a row of an MCP answer names.
pub const MCP_RUNS_NAMED: usize = 5;

/// Characters of a recorded value in an MCP answer.
pub const MCP_VALUE_CHARS: usize = 2_000;
