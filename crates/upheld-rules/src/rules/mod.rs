//! Rules on calls, one to a file, and the few pieces that several of them share.

pub(crate) mod bounds;
pub(crate) mod concordance;
mod fingerprint;
mod precedents;
pub(crate) mod seating;
pub(crate) mod streak;
mod words;

pub(crate) mod allowed_tools;
pub(crate) mod budgets;
pub(crate) mod forbidden_tools;
pub(crate) mod invalid;
pub(crate) mod max_tool_failure_streak;
pub(crate) mod no_duplicate_tools;
pub(crate) mod no_repeated_calls;
pub(crate) mod no_tool_cycles;
pub(crate) mod no_tool_loops;
pub(crate) mod output_matches_schema;
pub(crate) mod required_tools;
pub(crate) mod tool_arg_grounded;
pub(crate) mod tool_arg_satisfies;
pub(crate) mod tool_args_valid;
pub(crate) mod tool_call_satisfies;
pub(crate) mod tool_called_before;
pub(crate) mod tool_cardinality;
pub(crate) mod tool_followed_by;
pub(crate) mod tool_never_after;
pub(crate) mod tool_requires;
pub(crate) mod tools_called_exactly;
pub(crate) mod tools_called_in_order;
pub(crate) mod trajectory;
pub(crate) mod trajectory_partial_order;
