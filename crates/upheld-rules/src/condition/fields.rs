//! Follows records through a condition, to find the only fields of them that it can read.

use std::collections::BTreeSet;

use upheld_model::{Span, Text};

use super::Condition;
use super::tree::{Loop, Node, Op};

/// How a value holds the records that are followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    Record,
    List,
    Map,
    MapOfLists,
}

struct Flow<'a> {
    variable: (&'a str, Shape),
    locals: Vec<Option<Shape>>,
    /// `None` once a record is used whole.
    fields: Option<BTreeSet<Text>>,
    /// Where each field is named.
    places: Vec<(Text, Span)>,
}

impl Condition {
    /// The fields that it reads of the records in `variable`, unless it uses one whole.
    pub(crate) fn fields_of(&self, variable: &str, shape: Shape) -> Option<BTreeSet<Text>> {
        self.follow((variable, shape)).fields
    }

    /// Where it names `field` to read it of the records in `variable`.
    pub(super) fn places_of(&self, variable: &str, shape: Shape, field: &str) -> Vec<Span> {
        let places = self.follow((variable, shape)).places.into_iter();
        places.filter(|(name, _)| name == field).map(|(_, place)| place).collect()
    }

    fn follow<'a>(&self, variable: (&'a str, Shape)) -> Flow<'a> {
        let mut flow = Flow { variable, locals: Vec::new(), fields: Some(BTreeSet::new()), places: Vec::new() };
        flow.consume(&self.root);
        flow
    }
}

impl Flow<'_> {
    /// `None` for a value that holds no record.
    fn shape(&mut self, node: &Node) -> Option<Shape> {
        match (&node.op, &*node.operands) {
            (Op::Variable(name), _) => (name == self.variable.0).then_some(self.variable.1),
            (Op::Local(since), _) => *self.locals.iter().nth_back(*since)?,
            (Op::Index, [container, key]) => match self.member(container, key)? {
                Shape::Record => None,
                Shape::List | Shape::Map => Some(Shape::Record),
                Shape::MapOfLists => Some(Shape::List),
            },
            (Op::Has, [container, key]) | (Op::In, [key, container]) => {
                // To search a list is to compare its records.
                self.member(container, key).filter(|shape| *shape == Shape::List).and_then(|_| self.lose())
            }
            (Op::Bind, [value, body]) => {
                let bound = self.shape(value);
                self.with_locals(&[bound], |flow| flow.shape(body))
            }
            (Op::Loop { kind, is_paired }, [range, parts @ ..]) => self.walk(*kind, *is_paired, range, parts),
            (Op::Call(function), [sized]) if function.name == "size" => {
                self.shape(sized).filter(|shape| *shape == Shape::Record).and_then(|_| self.lose())
            }
            (_, operands) => {
                operands.iter().for_each(|operand| self.consume(operand));
                None
            }
        }
    }

    /// Notes a look-up, and gives the shape of the container.
    fn member(&mut self, container: &Node, key: &Node) -> Option<Shape> {
        self.consume(key);
        let shape = self.shape(container);
        if shape == Some(Shape::Record) {
            let field = key.constant().and_then(|key| key.as_text());
            self.places.extend(field.map(|field| (field.clone(), key.span.clone())));
            self.fields = self.fields.take().zip(field).map(|(mut fields, field)| {
                fields.insert(field.clone());
                fields
            });
        }
        shape
    }

    fn walk(&mut self, kind: Loop, is_paired: bool, range: &Node, parts: &[Node]) -> Option<Shape> {
        let range = self.shape(range);
        let item = match range {
            Some(Shape::Record) => self.lose(),
            Some(Shape::List) => Some(Shape::Record),
            Some(Shape::Map) if is_paired => Some(Shape::Record),
            Some(Shape::MapOfLists) if is_paired => Some(Shape::List),
            _ => None,
        };
        let locals: &[_] = if is_paired { &[None, item] } else { &[item] };
        self.with_locals(locals, |flow| parts.iter().for_each(|part| flow.consume(part)));
        range.filter(|range| *range == Shape::List && matches!(kind, Loop::Filter | Loop::SortBy))
    }

    fn with_locals<T>(&mut self, locals: &[Option<Shape>], inside: impl FnOnce(&mut Self) -> T) -> T {
        self.locals.extend(locals);
        let found = inside(self);
        self.locals.truncate(self.locals.len() - locals.len());
        found
    }

    /// For a value that goes where it cannot be followed.
    fn consume(&mut self, node: &Node) {
        if self.shape(node).is_some() {
            self.lose();
        }
    }

    fn lose(&mut self) -> Option<Shape> {
        self.fields = None;
        None
    }
}
