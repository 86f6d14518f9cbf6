//! The operators and functions that need all their operands, in tables.

mod convert;
mod library;
mod lists;
mod math;
mod strings;

use cel::common::ast::operators;

use super::arithmetic::{add, divide, multiply, negate, remainder, subtract};
use super::compare::{equal, order};
use super::meter::{Fault, Meter, Outcome};
use super::term::Term;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Style {
    Global,
    Method,
    Either,
}

#[derive(Debug)]
enum Body {
    One(for<'a> fn(&mut Meter, &Term<'a>) -> Outcome<Term<'a>>),
    Two(for<'a> fn(&mut Meter, &Term<'a>, &Term<'a>) -> Outcome<Term<'a>>),
    Many(for<'a> fn(&mut Meter, &[Term<'a>]) -> Outcome<Term<'a>>),
    /// The `cel` crate's function of the same name.
    Library,
}

#[derive(Debug)]
pub(super) struct Function {
    pub(super) name: &'static str,
    pub(super) style: Style,
    /// The least and the most, counting the value that a method is called on.
    pub(super) operands: (usize, usize),
    pub(super) may_be_boolean: bool,
    body: Body,
}

impl Function {
    const fn global(name: &'static str, body: Body) -> Self {
        let count = if matches!(body, Body::Two(_)) { 2 } else { 1 };
        Self { name, style: Style::Global, operands: (count, count), may_be_boolean: false, body }
    }

    const fn method(name: &'static str, body: Body) -> Self {
        Self { style: Style::Method, ..Self::global(name, body) }
    }

    const fn taking(self, least: usize, most: usize) -> Self {
        Self { operands: (least, most), ..self }
    }

    const fn boolean(self) -> Self {
        Self { may_be_boolean: true, ..self }
    }

    #[inline]
    pub(super) fn call<'a>(&self, meter: &mut Meter, operands: &[Term<'a>]) -> Outcome<Term<'a>> {
        match (&self.body, operands) {
            (Body::One(body), [only]) => body(meter, only),
            (Body::Two(body), [left, right]) => body(meter, left, right),
            (Body::Many(body), _) => body(meter, operands),
            (Body::Library, _) => library::call(meter, self.name, self.style, operands),
            _ => Err(Fault::Types),
        }
    }
}

macro_rules! comparison {
    ($name:ident, $test:ident) => {
        Function::global(
            operators::$name,
            Body::Two(|meter, left, right| Ok(order(meter, left, right)?.$test().into())),
        )
        .boolean()
    };
}

static OPERATORS: &[Function] = &[
    Function::global(operators::EQUALS, Body::Two(|meter, left, right| Ok(equal(meter, left, right)?.into())))
        .boolean(),
    Function::global(operators::NOT_EQUALS, Body::Two(|meter, left, right| Ok((!equal(meter, left, right)?).into())))
        .boolean(),
    comparison!(LESS, is_lt),
    comparison!(LESS_EQUALS, is_le),
    comparison!(GREATER, is_gt),
    comparison!(GREATER_EQUALS, is_ge),
    Function::global(operators::LOGICAL_NOT, Body::One(|_, term| Ok((!term.as_bool().ok_or(Fault::Types)?).into())))
        .boolean(),
    Function::global(operators::NEGATE, Body::One(negate)),
    Function::global(operators::ADD, Body::Two(add)),
    Function::global(operators::SUBSTRACT, Body::Two(subtract)),
    Function::global(operators::MULTIPLY, Body::Two(multiply)),
    Function::global(operators::DIVIDE, Body::Two(divide)),
    Function::global(operators::MODULO, Body::Two(remainder)),
];

pub(super) fn operator(name: &str) -> Option<&'static Function> {
    OPERATORS.iter().find(|function| function.name == name)
}

pub(super) fn named() -> impl Iterator<Item = &'static Function> {
    [lists::FUNCTIONS, strings::FUNCTIONS, convert::FUNCTIONS, math::FUNCTIONS].into_iter().flatten()
}
