//! A condition with its names resolved, and what can be told of it without evaluating it.

use upheld_model::{Span, Text};

use super::functions::Function;
use super::pattern::Pattern;
use super::term::Term;

#[derive(Debug)]
pub(super) struct Node {
    pub(super) op: Op,
    pub(super) operands: Box<[Node]>,
    pub(super) span: Span,
}

#[derive(Debug)]
pub(super) enum Op {
    Constant(Term<'static>),
    Variable(Text),
    /// A name that a macro bound, by how many were bound after it.
    Local(usize),
    /// Container and key. `a.b` is `a["b"]`.
    Index,
    /// Container and key.
    Has,
    /// Item and container.
    In,
    /// `&&` is decided by a false operand, and `||` by a true one.
    Logic {
        decided_by: bool,
    },
    /// Test, then the two branches.
    Choice,
    List,
    /// Keys and values, alternating.
    Map,
    /// Value and body.
    Bind,
    /// Range, an optional filter, and body.
    Loop {
        kind: Loop,
        is_paired: bool,
    },
    /// Text and pattern.
    Matches(Pattern),
    Call(&'static Function),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Loop {
    All,
    Exists,
    ExistsOne,
    Filter,
    List,
    Map,
    MapEntries,
    SortBy,
}

impl Node {
    pub(super) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }

    /// `turn.text` is both itself and `turn`.
    pub(super) fn is_variable(&self, name: &str) -> bool {
        matches!(&self.op, Op::Variable(own) if own == name || (name == "turn" && own.starts_with("turn.")))
    }

    pub(super) fn constant(&self) -> Option<&Term<'static>> {
        if let Op::Constant(term) = &self.op { Some(term) } else { None }
    }

    /// Whether this is a name, or a part of what a name stands for.
    pub(super) fn is_place(&self) -> bool {
        match (&self.op, &*self.operands) {
            (Op::Variable(_) | Op::Local(_), _) => true,
            (Op::Index, [container, _]) => container.is_place(),
            _ => false,
        }
    }

    pub(super) fn walks(&self, name: &str) -> bool {
        match (&self.op, &*self.operands) {
            (Op::Index | Op::Has, [container, key]) | (Op::In, [key, container]) if container.is_variable(name) => {
                key.walks(name)
            }
            _ => self.is_variable(name) || self.operands.iter().any(|operand| operand.walks(name)),
        }
    }

    pub(super) fn collect_paths(&self, name: &str, paths: &mut Vec<(Vec<Text>, Span)>) {
        match self.path_under(name) {
            Some(path) if !path.is_empty() => paths.push((path, self.span.clone())),
            _ => self.operands.iter().for_each(|operand| operand.collect_paths(name, paths)),
        }
    }

    fn path_under(&self, name: &str) -> Option<Vec<Text>> {
        let (Op::Index | Op::Has, [container, key]) = (&self.op, &*self.operands) else {
            return self.is_variable(name).then(Vec::new);
        };
        let field = key.constant()?.as_text()?;
        let mut path = container.path_under(name)?;
        path.push(field.clone());
        Some(path)
    }

    /// The part that would give this node a value other than true or false, whatever the data.
    pub(super) fn never_boolean(&self) -> Option<&Self> {
        let is_never = match (&self.op, &*self.operands) {
            (Op::Choice | Op::Bind, [_, results @ ..]) => return results.iter().find_map(Self::never_boolean),
            (Op::Constant(term), _) => term.as_bool().is_none(),
            (Op::List | Op::Map, _) => true,
            (Op::Loop { kind, .. }, _) => !matches!(kind, Loop::All | Loop::Exists | Loop::ExistsOne),
            (Op::Call(function), _) => !function.may_be_boolean,
            _ => false,
        };
        is_never.then_some(self)
    }
}
