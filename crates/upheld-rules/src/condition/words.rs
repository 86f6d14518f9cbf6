//! Finds the written strings that a condition compares something with.

use cel::common::ast::operators;
use upheld_model::{Span, Text};

use super::term::{Entries, Term};
use super::tree::{Node, Op};
use super::{Condition, Shape};

impl Condition {
    /// The strings that a variable is compared with.
    pub(crate) fn words_for(&self, variable: &str) -> Vec<(Text, Span)> {
        self.words(&|node| node.is_variable(variable))
    }

    /// The strings that a field of the records in `variable` is compared with.
    pub(crate) fn words_for_field(&self, variable: &str, shape: Shape, field: &str) -> Vec<(Text, Span)> {
        let places = self.places_of(variable, shape, field);
        self.words(&|node| matches!((&node.op, &*node.operands), (Op::Index, [_, key]) if places.contains(&key.span)))
    }

    /// The strings that a `type(…)` is compared with.
    pub(crate) fn words_for_types(&self) -> Vec<(Text, Span)> {
        self.words(&|node| matches!(node.op, Op::Call(function) if function.name == "type"))
    }

    fn words(&self, is_subject: &dyn Fn(&Node) -> bool) -> Vec<(Text, Span)> {
        let (mut words, mut unseen) = (Vec::new(), vec![&self.root]);
        while let Some(node) = unseen.pop() {
            unseen.extend(node.operands.iter().rev());
            let [left, right] = &*node.operands else { continue };
            let is_equality = matches!(node.op, Op::Call(function) if [operators::EQUALS, operators::NOT_EQUALS].contains(&function.name));
            let (subject, other) = if is_equality && left.constant().is_some() { (right, left) } else { (left, right) };
            let terms: Vec<Term<'_>> = match (other.constant().filter(|_| is_subject(subject)), &node.op) {
                (Some(list), Op::In) => Entries::Of(list.clone()).values().collect(),
                (Some(term), _) if is_equality => vec![term.clone()],
                _ => continue,
            };
            words.extend(terms.iter().filter_map(Term::as_text).map(|word| (word.clone(), other.span.clone())));
        }
        words
    }
}
