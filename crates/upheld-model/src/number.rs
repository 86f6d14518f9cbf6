//! Exact decimal numbers.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Add, Mul, Neg, Sub};
use std::str::FromStr;
use std::sync::Arc;

use bigdecimal::{BigDecimal, ToPrimitive, Zero};

use crate::limits;

/// A decimal that never rounds: `7` equals `7.0`, and `0.1 + 0.2` equals `0.3`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number(Repr);

// INVARIANT: a whole number that fits an `i64` is always `Small`, and a `Big` has no trailing zeros,
// so equal numbers have one representation.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Repr {
    Small(i64),
    Big(Arc<BigDecimal>),
}

/// Why a text is not a [`Number`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("not a number")]
    Malformed,
    #[error("a number has more than {} digits, the limit", limits::DIGITS)]
    Digits,
    #[error("a number's exponent is outside ±{}, the limit", limits::EXPONENT)]
    Exponent,
}

impl Number {
    pub const ZERO: Self = Self(Repr::Small(0));

    pub fn as_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Small(small) => Some(small),
            Repr::Big(_) => None,
        }
    }

    pub fn as_u64(&self) -> Option<u64> {
        match &self.0 {
            Repr::Small(small) => u64::try_from(*small).ok(),
            Repr::Big(big) => big.is_integer().then(|| big.to_u64()).flatten(),
        }
    }

    pub fn is_negative(&self) -> bool {
        *self < Self::ZERO
    }

    pub fn to_decimal(&self) -> BigDecimal {
        match &self.0 {
            Repr::Small(small) => BigDecimal::from(*small),
            Repr::Big(big) => BigDecimal::clone(big),
        }
    }

    /// The shortest decimal that reads back as `float`, which is the one that its author wrote.
    pub fn from_f64(float: f64) -> Option<Self> {
        format!("{float:e}").parse().ok()
    }

    fn combine(
        &self,
        other: &Self,
        small: fn(i64, i64) -> Option<i64>,
        big: fn(BigDecimal, BigDecimal) -> BigDecimal,
    ) -> Self {
        match self.as_i64().zip(other.as_i64()).and_then(|(left, right)| small(left, right)) {
            Some(result) => result.into(),
            None => big(self.to_decimal(), other.to_decimal()).into(),
        }
    }
}

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Self, NumberError> {
        if let Ok(small) = text.parse::<i64>() {
            return Ok(small.into());
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let exponent_digits = exponent.strip_prefix(['-', '+']).unwrap_or(exponent);
        let all_digits = [whole, fraction, exponent_digits].iter().all(|part| part.bytes().all(|b| b.is_ascii_digit()));
        if !all_digits || exponent_digits.is_empty() || whole.len() + fraction.len() == 0 {
            return Err(NumberError::Malformed);
        }
        if whole.len() + fraction.len() > limits::DIGITS {
            return Err(NumberError::Digits);
        }
        if !exponent.parse::<i64>().is_ok_and(|size| (-limits::EXPONENT..=limits::EXPONENT).contains(&size)) {
            return Err(NumberError::Exponent);
        }
        text.parse::<BigDecimal>().map(Self::from).map_err(|_| NumberError::Malformed)
    }
}

impl From<i64> for Number {
    fn from(small: i64) -> Self {
        Self(Repr::Small(small))
    }
}

impl From<u64> for Number {
    fn from(unsigned: u64) -> Self {
        i64::try_from(unsigned).map_or_else(|_| BigDecimal::from(unsigned).into(), Self::from)
    }
}

impl From<BigDecimal> for Number {
    fn from(big: BigDecimal) -> Self {
        if big.is_zero() {
            return Self::ZERO;
        }
        match big.is_integer().then(|| big.to_i64()).flatten() {
            Some(small) => small.into(),
            None => Self(Repr::Big(Arc::new(big.normalized()))),
        }
    }
}

impl Default for Number {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Repr::Small(small) => small.hash(state),
            Repr::Big(big) => big.as_bigint_and_scale().hash(state),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Small(left), Repr::Small(right)) => left.cmp(right),
            _ => self.to_decimal().cmp(&other.to_decimal()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Add for &Number {
    type Output = Number;

    fn add(self, other: Self) -> Number {
        self.combine(other, i64::checked_add, |left, right| left + right)
    }
}

impl Sub for &Number {
    type Output = Number;

    fn sub(self, other: Self) -> Number {
        self.combine(other, i64::checked_sub, |left, right| left - right)
    }
}

impl Mul for &Number {
    type Output = Number;

    fn mul(self, other: Self) -> Number {
        self.combine(other, i64::checked_mul, |left, right| left * right)
    }
}

impl Neg for &Number {
    type Output = Number;

    fn neg(self) -> Number {
        &Number::ZERO - self
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PLAIN_MAGNITUDE: i64 = 40;
        match &self.0 {
            Repr::Small(small) => small.fmt(f),
            Repr::Big(big) if big.order_of_magnitude().abs() <= PLAIN_MAGNITUDE => big.write_plain_string(f),
            Repr::Big(big) => big.write_scientific_notation(f),
        }
    }
}
