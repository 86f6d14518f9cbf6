//! Arithmetic that never rounds. A quotient that no decimal can spell stays a fraction.

use std::sync::Arc;

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, One, Pow, Zero};
use chrono::Datelike;
use num_rational::BigRational;
use upheld_model::{Number, NumberError, Value, limits};

use super::meter::{Fault, Meter, Outcome, refuse};
use super::term::Term;

/// About what reducing a small fraction costs, beside a plain step.
const FRACTION_STEPS: usize = 32;

fn bits(ratio: &BigRational) -> usize {
    usize::try_from(ratio.numer().bits().max(ratio.denom().bits())).unwrap_or(usize::MAX)
}

pub(super) fn ratio(meter: &mut Meter, term: &Term) -> Outcome<BigRational> {
    let ratio = match term {
        Term::Fraction(fraction) => BigRational::clone(fraction),
        Term::Data(Value::Number(number)) => {
            let (digits, scale) = number.to_decimal().into_bigint_and_scale();
            let power = Pow::pow(BigInt::from(10), scale.unsigned_abs());
            if scale > 0 { BigRational::new(digits, power) } else { (digits * power).into() }
        }
        _ => return Err(Fault::Types),
    };
    meter.spend(FRACTION_STEPS + bits(&ratio))?;
    Ok(ratio)
}

/// A decimal if there is one, so that equal numbers have one form.
pub(super) fn from_ratio<'a>(meter: &mut Meter, ratio: BigRational) -> Outcome<Term<'a>> {
    let twos = ratio.denom().trailing_zeros().unwrap_or(0);
    let (mut rest, mut fives) = (ratio.denom() >> twos, 0);
    while (&rest % 5u8).is_zero() {
        (rest, fives) = (rest / 5u8, fives + 1);
    }
    if rest.is_one() {
        let scale = twos.max(fives);
        let digits = ratio.numer() * Pow::pow(BigInt::from(10), scale) / ratio.denom();
        return limited(meter, BigDecimal::new(digits, scale.cast_signed()).into());
    }
    // Ten bits hold three digits.
    if bits(&ratio) * 3 > limits::DIGITS * 10 {
        return refuse(NumberError::Digits.to_string());
    }
    Ok(Term::Fraction(Arc::new(ratio)))
}

fn limited<'a>(meter: &mut Meter, number: Number) -> Outcome<Term<'a>> {
    if number.as_i64().is_none() {
        let decimal = number.to_decimal();
        let digits = usize::try_from(decimal.digits()).unwrap_or(usize::MAX);
        meter.spend(digits)?;
        if digits > limits::DIGITS {
            return refuse(NumberError::Digits.to_string());
        }
        if decimal.order_of_magnitude().abs() > limits::EXPONENT {
            return refuse(NumberError::Exponent.to_string());
        }
    }
    Ok(number.into())
}

fn combine<'a>(
    meter: &mut Meter,
    (left, right): (&Term, &Term),
    decimals: fn(&Number, &Number) -> Number,
    ratios: fn(BigRational, BigRational) -> BigRational,
) -> Outcome<Term<'a>> {
    if let Some((left, right)) = left.as_number().zip(right.as_number()) {
        return limited(meter, decimals(left, right));
    }
    let result = ratios(ratio(meter, left)?, ratio(meter, right)?);
    from_ratio(meter, result)
}

fn in_range(term: Option<Term>) -> Outcome<Term> {
    let term = term.filter(|term| !matches!(term, Term::Time(time) if !(1..=9999).contains(&time.year())));
    term.map_or_else(|| refuse("the time is out of range"), Ok)
}

pub(super) fn add<'a>(meter: &mut Meter, left: &Term<'a>, right: &Term<'a>) -> Outcome<Term<'a>> {
    match (left, right) {
        (Term::Data(Value::String(left)), Term::Data(Value::String(right))) => {
            meter.spend_bytes(left.len() + right.len())?;
            Ok([left.as_str(), right].concat().into())
        }
        (Term::Time(time), Term::Duration(later)) | (Term::Duration(later), Term::Time(time)) => {
            in_range(time.checked_add_signed(*later).map(Term::Time))
        }
        (Term::Duration(left), Term::Duration(right)) => in_range(left.checked_add(right).map(Term::Duration)),
        _ if left.is_list() => {
            let (left, right) = (left.items(meter)?, right.items(meter)?);
            Ok(left.values().chain(right.values()).collect::<Vec<_>>().into())
        }
        _ => combine(meter, (left, right), |left, right| left + right, |left, right| left + right),
    }
}

pub(super) fn subtract<'a>(meter: &mut Meter, left: &Term<'a>, right: &Term<'a>) -> Outcome<Term<'a>> {
    match (left, right) {
        (Term::Time(left), Term::Time(right)) => Ok(Term::Duration(left.signed_duration_since(right))),
        (Term::Time(time), Term::Duration(earlier)) => in_range(time.checked_sub_signed(*earlier).map(Term::Time)),
        (Term::Duration(left), Term::Duration(right)) => in_range(left.checked_sub(right).map(Term::Duration)),
        _ => combine(meter, (left, right), |left, right| left - right, |left, right| left - right),
    }
}

pub(super) fn negate<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    match term {
        Term::Duration(duration) => Ok(Term::Duration(-*duration)),
        _ => subtract(meter, &Number::ZERO.into(), term),
    }
}

pub(super) fn multiply<'a>(meter: &mut Meter, left: &Term<'a>, right: &Term<'a>) -> Outcome<Term<'a>> {
    combine(meter, (left, right), |left, right| left * right, |left, right| left * right)
}

fn small(left: &Term, right: &Term) -> Option<(i64, i64)> {
    left.as_number()?.as_i64().zip(right.as_number()?.as_i64())
}

fn dividend_and_divisor(meter: &mut Meter, left: &Term, right: &Term) -> Outcome<(BigRational, BigRational)> {
    let (left, right) = (ratio(meter, left)?, ratio(meter, right)?);
    if right.is_zero() { refuse("division by zero") } else { Ok((left, right)) }
}

pub(super) fn divide<'a>(meter: &mut Meter, left: &Term<'a>, right: &Term<'a>) -> Outcome<Term<'a>> {
    if let Some((left, right)) = small(left, right).filter(|(left, right)| left.checked_rem(*right) == Some(0)) {
        return Ok((left / right).into());
    }
    let (left, right) = dividend_and_divisor(meter, left, right)?;
    from_ratio(meter, left / right)
}

/// Has the sign of the dividend.
pub(super) fn remainder<'a>(meter: &mut Meter, left: &Term<'a>, right: &Term<'a>) -> Outcome<Term<'a>> {
    if let Some(remainder) = small(left, right).and_then(|(left, right)| left.checked_rem(right)) {
        return Ok(remainder.into());
    }
    let (left, right) = dividend_and_divisor(meter, left, right)?;
    from_ratio(meter, left % right)
}

/// For an operation that leaves a whole number as it is.
pub(super) fn rounded<'a>(
    meter: &mut Meter,
    term: &Term<'a>,
    round: fn(&BigRational) -> BigRational,
) -> Outcome<Term<'a>> {
    if term.as_number().and_then(Number::as_i64).is_some() {
        return Ok(term.clone());
    }
    let result = round(&ratio(meter, term)?);
    from_ratio(meter, result)
}
