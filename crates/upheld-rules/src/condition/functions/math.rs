//! The `math` functions, on exact numbers.

use std::cmp::Ordering;

use bigdecimal::Signed;
use num_rational::BigRational;
use upheld_model::{Number, Value};

use super::{Body, Function};
use crate::condition::arithmetic::{from_ratio, negate, ratio, rounded};
use crate::condition::compare::order;
use crate::condition::meter::{Fault, Meter, Outcome, refuse};
use crate::condition::term::Term;

pub(super) static FUNCTIONS: &[Function] = &[
    Function::global("math.greatest", Body::Many(|meter, all| extreme(meter, all, Ordering::Greater)))
        .taking(1, usize::MAX),
    Function::global("math.least", Body::Many(|meter, all| extreme(meter, all, Ordering::Less))).taking(1, usize::MAX),
    Function::global("math.abs", Body::One(abs)),
    Function::global("math.sign", Body::One(|meter, term| Ok((sign(meter, term)? as i64).into()))),
    Function::global("math.ceil", Body::One(|meter, term| rounded(meter, term, BigRational::ceil))),
    Function::global("math.floor", Body::One(|meter, term| rounded(meter, term, BigRational::floor))),
    Function::global("math.round", Body::One(|meter, term| rounded(meter, term, BigRational::round))),
    Function::global("math.trunc", Body::One(|meter, term| rounded(meter, term, BigRational::trunc))),
    Function::global("math.sqrt", Body::One(sqrt)),
    Function::global("math.isFinite", Body::One(is_finite)).boolean(),
    Function::global("math.bitAnd", Body::Library).taking(2, 2),
    Function::global("math.bitOr", Body::Library).taking(2, 2),
    Function::global("math.bitXor", Body::Library).taking(2, 2),
    Function::global("math.bitNot", Body::Library),
    Function::global("math.bitShiftLeft", Body::Library).taking(2, 2),
    Function::global("math.bitShiftRight", Body::Library).taking(2, 2),
];

fn sign(meter: &mut Meter, term: &Term) -> Outcome<Ordering> {
    order(meter, term, &Number::ZERO.into())
}

fn abs<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    if sign(meter, term)?.is_lt() { negate(meter, term) } else { Ok(term.clone()) }
}

fn extreme<'a>(meter: &mut Meter, operands: &[Term<'a>], wanted: Ordering) -> Outcome<Term<'a>> {
    let numbers = match operands {
        [list] if list.is_list() => list.items(meter)?.values().collect(),
        _ => operands.to_vec(),
    };
    let Some(mut best) = numbers.first() else { return refuse("the list is empty") };
    sign(meter, best)?;
    for number in &numbers {
        if order(meter, number, best)? == wanted {
            best = number;
        }
    }
    Ok(best.clone())
}

fn sqrt<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    let square = ratio(meter, term)?;
    let root = BigRational::new(square.numer().abs().sqrt(), square.denom().sqrt());
    if &root * &root != square {
        return refuse(format!("{term} has no exact square root"));
    }
    from_ratio(meter, root)
}

fn is_finite<'a>(_: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    if term.type_name() != "number" {
        return Err(Fault::Types);
    }
    Ok((term.as_data() != Some(&Value::NonFinite)).into())
}
