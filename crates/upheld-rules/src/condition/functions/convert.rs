//! Conversions between types, and the parts of a time.

use chrono::DateTime;
use num_rational::BigRational;
use upheld_model::{Number, NumberError, Value};

use super::{Body, Function, Style, library};
use crate::condition::arithmetic::rounded;
use crate::condition::meter::{Fault, Meter, Outcome, refuse};
use crate::condition::term::Term;

const fn time_part(name: &'static str) -> Function {
    Function::method(name, Body::Library).taking(1, 2)
}

pub(super) static FUNCTIONS: &[Function] = &[
    Function::global("int", Body::One(int)),
    Function::global("uint", Body::One(uint)),
    Function::global("double", Body::One(double)),
    Function::global("string", Body::One(string)),
    Function::global("bool", Body::Library).boolean(),
    Function::global("dyn", Body::One(|_, term| Ok(term.clone()))).boolean(),
    Function::global("type", Body::One(|_, term| Ok(Term::Type(term.type_name())))),
    Function::global("timestamp", Body::One(timestamp)),
    Function::global("duration", Body::One(duration)),
    time_part("getFullYear"),
    time_part("getMonth"),
    time_part("getDate"),
    time_part("getDayOfMonth"),
    time_part("getDayOfWeek"),
    time_part("getDayOfYear"),
    time_part("getHours"),
    time_part("getMinutes"),
    time_part("getSeconds"),
    time_part("getMilliseconds"),
];

fn double<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    term.expect_exact(meter)?;
    match term.as_text().map(|text| text.parse::<Number>()) {
        Some(Ok(number)) => Ok(number.into()),
        Some(Err(NumberError::Malformed)) => refuse(format!("{term} is not a number")),
        Some(Err(limit)) => refuse(limit.to_string()),
        None if term.type_name() == "number" => Ok(term.clone()),
        None => Err(Fault::Types),
    }
}

fn int<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    if let Term::Time(time) = term {
        return Ok(time.timestamp().into());
    }
    let number = double(meter, term)?;
    let whole = rounded(meter, &number, BigRational::trunc)?;
    if term.as_text().is_some() && whole.as_number() != number.as_number() {
        return refuse(format!("{term} is not a whole number"));
    }
    Ok(whole)
}

fn uint<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    let whole = int(meter, term)?;
    if whole.as_number().is_some_and(Number::is_negative) { refuse(format!("{term} is negative")) } else { Ok(whole) }
}

fn string<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    match term {
        Term::Data(Value::String(_)) => Ok(term.clone()),
        Term::Data(scalar @ (Value::Number(_) | Value::Bool(_))) => {
            let text = scalar.to_string();
            meter.spend(text.len())?;
            Ok(text.into())
        }
        Term::Time(_) | Term::Duration(_) => Ok(term.to_string().into()),
        Term::Fraction(_) => refuse(format!("{term} has no exact decimal form")),
        _ => Err(Fault::Types),
    }
}

fn timestamp<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    if term.as_text().is_none() {
        return library::call(meter, "timestamp", Style::Global, std::slice::from_ref(term));
    }
    match DateTime::parse_from_rfc3339(term.exact_text(meter)?) {
        Ok(time) => Ok(Term::Time(time.to_utc())),
        Err(_) => refuse(format!(r#"{term} is not a time with a zone, such as "2024-05-15T15:00:00Z""#)),
    }
}

fn duration<'a>(meter: &mut Meter, term: &Term<'a>) -> Outcome<Term<'a>> {
    match library::call(meter, "duration", Style::Global, std::slice::from_ref(term)) {
        Ok(duration) if term.as_text().is_none_or(|text| is_all_duration(text)) => Ok(duration),
        Ok(_) | Err(Fault::Reason(_)) => refuse(format!(r#"{term} is not a duration, such as "24h" or "1m30s""#)),
        Err(fault) => Err(fault),
    }
}

/// The library stops at what it cannot read, and would take `1h30` for an hour and `5months` for five minutes.
fn is_all_duration(text: &str) -> bool {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let is_amount = |character: char| character.is_ascii_digit() || character == '.';
    let mut units = unsigned.split(is_amount).filter(|unit| !unit.is_empty());
    let mut amounts = unsigned.split(|character| !is_amount(character)).filter(|amount| !amount.is_empty());
    unsigned == "0"
        || (!unsigned.ends_with(is_amount)
            && units.all(|unit| matches!(unit, "h" | "m" | "s" | "ms" | "us" | "ns"))
            && amounts.all(|amount| amount.parse::<Number>().is_ok()))
}
