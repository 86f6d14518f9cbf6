//! Conditions: CEL over exact values.
//!
//! The `cel` crate parses a condition, and supplies the functions on text and calendars that need no exact number.
//! Its interpreter is not used: its numbers are binary, its maps walk in hash order, and it can tell neither which
//! values it read nor which field was missing. [`lower`] turns its syntax into a checked [`tree`], which
//! [`evaluate`] walks.

mod arithmetic;
mod compare;
mod evaluate;
mod explain;
mod fields;
mod folder;
mod functions;
mod lower;
mod meter;
mod pattern;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod tree;
mod words;

use upheld_model::{Diagnostic, Nanos, Span, Text, Value};

use self::evaluate::Evaluation;
pub(crate) use self::fields::Shape;
use self::tree::Node;
use crate::choose::Doubt;

/// A checked condition.
#[derive(Debug)]
pub(crate) struct Condition {
    text: Box<str>,
    root: Node,
}

/// What the names in a condition stand for.
pub(crate) trait Scope {
    /// Asked only when evaluation reaches the name. `turn.calls` and `turn.text` are asked by those dotted names.
    fn variable(&self, name: &str) -> Result<Variable<'_>, Doubt>;

    /// The folder that relative paths start from.
    fn folder(&self) -> Option<&str>;
}

pub(crate) enum Variable<'a> {
    Value(Value),
    Time(Nanos),
    Records(Box<dyn Records + 'a>),
}

/// A list or map of records, read by reference so that a look-up costs the same however many there are.
pub(crate) trait Records: Send + Sync {
    fn is_map(&self) -> bool;

    fn len(&self) -> Result<usize, Doubt>;

    /// Whether a map has the key. A list is never asked: `in` searches its [`Records::entries`].
    fn contains(&self, key: &Value) -> Result<bool, Doubt>;

    /// By key for a map, by index for a list. `None` if there is no such record.
    fn get(&self, key: &Value) -> Result<Option<Value>, Doubt>;

    /// Keys (or indexes) and records, in arrival order.
    fn entries(&self) -> Result<Vec<(Value, Value)>, Doubt>;
}

/// Why a condition is neither true nor false.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub(crate) why: Doubt,
    /// A field, key, item or record is absent, and nothing else went wrong.
    pub(crate) is_missing_field: bool,
}

impl From<Doubt> for Failure {
    fn from(why: Doubt) -> Self {
        Self { why, is_missing_field: false }
    }
}

impl Condition {
    /// `names` are the variables that exist. The span of a problem is in bytes of `text`.
    pub(crate) fn compile(text: &str, names: &[&str]) -> Result<Self, Diagnostic> {
        Ok(Self { root: lower::lower(text, names)?, text: text.into() })
    }

    /// The text on one line, without its comments.
    pub(crate) fn one_line(&self) -> String {
        let mut text = self.text.to_string();
        Self::comments_in(&self.text).into_iter().rev().for_each(|comment| text.replace_range(comment, ""));
        text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn comments_in(text: &str) -> Vec<Span> {
        syntax::comments(text)
    }

    /// Whether the variable is named. A local of the same name does not count.
    pub(crate) fn reads(&self, name: &str) -> bool {
        self.root.any(&|node| node.is_variable(name))
    }

    /// Whether the variable is used other than by an index, a field or the right side of `in`.
    pub(crate) fn walks(&self, name: &str) -> bool {
        self.root.walks(name)
    }

    /// The chains of written field names that are read under a variable: `["a", "b"]` for `args["a"].b`.
    pub(crate) fn paths_under(&self, name: &str) -> Vec<(Vec<Text>, Span)> {
        let mut paths = Vec::new();
        self.root.collect_paths(name, &mut paths);
        paths
    }

    pub(crate) fn evaluate(&self, scope: &dyn Scope) -> Result<bool, Failure> {
        Evaluation::new(&self.text, scope).truth(&self.root, None)
    }

    /// The values that were read, such as `orders["#W1"].status is "processed"`. Empty if there were none.
    pub(crate) fn explain(&self, scope: &dyn Scope) -> String {
        Evaluation::new(&self.text, scope).explain(&self.root)
    }
}
