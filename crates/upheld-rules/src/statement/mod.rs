//! One rule with its arguments, read from a statement or from the wire form, and written back to either.

mod bind;
mod chain;
mod literal;
mod syntax;
mod wire;

use std::fmt;

use upheld_model::{Diagnostic, Span, Text, Value, json, limits};

pub use chain::Language;

use crate::catalogue::{Param, Place, RuleKind, SOFT};
use crate::rules::invalid;

/// A rule's kind and its arguments, each of the right type.
#[derive(Clone, Debug)]
pub struct Statement {
    kind: &'static RuleKind,
    arguments: Vec<Argument>,
    span: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub(crate) param: &'static Param,
    pub(crate) given: Given,
    pub(crate) span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Given {
    Value(Value),
    Related(Related),
}

/// The record of `resource` whose `on` equals the checked record's, and the `field` of it to compare.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Related {
    pub(crate) resource: Text,
    pub(crate) field: Text,
    pub(crate) on: Text,
}

impl Statement {
    /// Reads a statement in its Python or TypeScript spelling, or a wire form as JSON.
    ///
    /// An error's message ends with its position, as a 1-based byte offset.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let parsed = if text.len() > limits::CONTRACT_BYTES {
            let message = format!("the statement is longer than {} bytes, the limit", limits::CONTRACT_BYTES);
            Err(Diagnostic::new("limit", 0..0, message))
        } else if text.trim_start().starts_with('{') {
            json::parse(text)
                .map_err(|error| Diagnostic::new("statement-syntax", error.offset..error.offset, error.to_string()))
                .and_then(|spec| Self::from_wire(&spec))
        } else {
            syntax::parse(text).and_then(bind::bind)
        };
        parsed.map_err(|error| Diagnostic {
            message: format!("{} (position {})", error.message, error.span.start + 1),
            ..error
        })
    }

    /// What stands in for a statement that is invalid for this reason.
    pub(crate) fn invalid(error: &Diagnostic) -> Self {
        let why = error.help.iter().fold(error.message.clone(), |why, help| format!("{why}; {help}"));
        let mut statement = Self { kind: &invalid::RULE, arguments: Vec::new(), span: 0..0 };
        statement.replace(&invalid::WHY, Given::Value(why.into()));
        statement
    }

    /// Whether it stands in for a statement that did not compile.
    pub fn is_invalid(&self) -> bool {
        self.kind.name == invalid::RULE.name
    }

    pub fn kind(&self) -> &'static RuleKind {
        self.kind
    }

    pub fn is_soft(&self) -> bool {
        self.value(SOFT.name).and_then(Value::as_bool).unwrap_or(false)
    }

    /// The argument for the parameter `name`, unless it is absent or a `related(...)`.
    pub fn value(&self, name: &str) -> Option<&Value> {
        match &self.argument(name)?.given {
            Given::Value(value) => Some(value),
            Given::Related(_) => None,
        }
    }

    pub(crate) fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.param.name == name)
    }

    /// Where the argument for `name` was written, or else the whole statement.
    pub(crate) fn span_of(&self, name: &str) -> Span {
        self.argument(name).map_or(&self.span, |argument| &argument.span).clone()
    }

    /// The arguments in the catalogue's order.
    fn ordered(&self) -> impl Iterator<Item = &Argument> {
        self.kind.all_params().filter_map(|param| self.argument(param.name))
    }

    /// Those of them that are worth writing.
    fn written(&self) -> impl Iterator<Item = &Argument> {
        self.ordered().filter(|argument| argument.param.name != SOFT.name || self.is_soft())
    }
}

/// The Python spelling, which parses back to the same statement.
impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = self.written().map(|Argument { param, given, .. }| {
            let text = Language::Python.given(given);
            if param.place == Place::Positional { text } else { format!("{}={text}", param.name) }
        });
        write!(f, "{}({})", self.kind.name, written.collect::<Vec<_>>().join(", "))
    }
}
