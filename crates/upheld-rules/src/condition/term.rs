//! The values that a condition computes with: those of the data, and the few that JSON lacks.

use std::fmt::{self, Write};
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use num_rational::BigRational;
use upheld_model::text::{counted, safe};
use upheld_model::{Number, Text, Value, limits};

use super::meter::{Fault, Meter, Outcome, refuse};
use super::{Records, Variable};

/// What `type()` can give.
pub(super) const TYPES: [&str; 9] =
    ["null_type", "bool", "number", "string", "list", "map", "timestamp", "duration", "type"];

/// Cheap to clone.
#[derive(Clone)]
pub(super) enum Term<'a> {
    Data(Value),
    /// A quotient that no decimal can spell.
    Fraction(Arc<BigRational>),
    Time(DateTime<Utc>),
    Duration(TimeDelta),
    Type(&'static str),
    List(Arc<[Term<'a>]>),
    /// Distinct keys, in the order that they were made.
    Map(Arc<[(Term<'a>, Term<'a>)]>),
    Records(Arc<dyn Records + 'a>),
}

/// The keys (or indexes) and values of a list or map, by position.
pub(super) enum Entries<'a> {
    Of(Term<'a>),
    Fetched(Vec<(Value, Value)>),
}

impl<'a> Entries<'a> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Of(Term::Data(Value::List(items))) => items.len(),
            Self::Of(Term::Data(Value::Map(map))) => map.len(),
            Self::Of(Term::List(items)) => items.len(),
            Self::Of(Term::Map(entries)) => entries.len(),
            Self::Of(_) => 0,
            Self::Fetched(entries) => entries.len(),
        }
    }

    pub(super) fn at(&self, position: usize) -> Option<(Term<'a>, Term<'a>)> {
        match self {
            Self::Of(Term::Data(Value::List(items))) => Some((position.into(), items.get(position)?.clone().into())),
            Self::Of(Term::Data(Value::Map(map))) => {
                let (key, value) = map.iter().nth(position)?;
                Some((Value::from(key.clone()).into(), value.clone().into()))
            }
            Self::Of(Term::List(items)) => Some((position.into(), items.get(position)?.clone())),
            Self::Of(Term::Map(entries)) => entries.get(position).cloned(),
            Self::Of(_) => None,
            Self::Fetched(entries) => entries.get(position).cloned().map(|(key, value)| (key.into(), value.into())),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Term<'a>, Term<'a>)> {
        (0..).map_while(|position| self.at(position))
    }

    pub(super) fn values(&self) -> impl Iterator<Item = Term<'a>> {
        self.iter().map(|(_, value)| value)
    }
}

impl<'a> Term<'a> {
    pub(super) fn as_data(&self) -> Option<&Value> {
        if let Self::Data(value) = self { Some(value) } else { None }
    }

    pub(super) fn as_bool(&self) -> Option<bool> {
        self.as_data()?.as_bool()
    }

    pub(super) fn as_text(&self) -> Option<&Text> {
        self.as_data()?.as_text()
    }

    pub(super) fn as_number(&self) -> Option<&Number> {
        self.as_data()?.as_number()
    }

    /// A whole number that counts or places something.
    pub(super) fn count(&self) -> Outcome<usize> {
        let count = self.as_number().ok_or(Fault::Types)?.as_u64().and_then(|count| usize::try_from(count).ok());
        count.map_or_else(|| refuse(format!("{self} is not a whole number from 0 up")), Ok)
    }

    pub(super) fn is_list(&self) -> bool {
        self.type_name() == "list"
    }

    pub(super) fn is_map(&self) -> bool {
        self.type_name() == "map"
    }

    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Data(Value::Null) => "null_type",
            Self::Data(Value::Bool(_)) => "bool",
            Self::Data(Value::Number(_) | Value::NonFinite | Value::OutOfRange(_)) | Self::Fraction(_) => "number",
            Self::Data(Value::String(_)) => "string",
            Self::Records(records) if records.is_map() => "map",
            Self::Data(Value::List(_)) | Self::List(_) | Self::Records(_) => "list",
            Self::Data(Value::Map(_)) | Self::Map(_) => "map",
            Self::Time(_) => "timestamp",
            Self::Duration(_) => "duration",
            Self::Type(_) => "type",
        }
    }

    /// The kind of value, as a message names it.
    pub(super) fn kind(&self) -> String {
        self.as_data().map_or_else(|| format!("a {}", self.type_name()), |value| value.kind().into())
    }

    /// Fails for a number or string that stands for one that was not kept.
    pub(super) fn expect_exact(&self, meter: &mut Meter) -> Outcome<()> {
        match self {
            Self::Data(value @ (Value::NonFinite | Value::OutOfRange(_))) => {
                refuse(format!("a value is {}", value.kind()))
            }
            Self::Data(value @ Value::String(text)) => {
                meter.spend_bytes(text.len())?;
                if value.is_exact() { Ok(()) } else { refuse(format!("{self} has lost a character (U+FFFD)")) }
            }
            _ => Ok(()),
        }
    }

    pub(super) fn exact_text(&self, meter: &mut Meter) -> Outcome<&Text> {
        self.expect_exact(meter)?;
        self.as_text().ok_or(Fault::Types)
    }

    pub(super) fn entries(&self, meter: &mut Meter) -> Outcome<Entries<'a>> {
        match self {
            Self::Records(records) => {
                let entries = records.entries()?;
                meter.spend(entries.len())?;
                Ok(Entries::Fetched(entries))
            }
            _ if self.is_list() || self.is_map() => Ok(Entries::Of(self.clone())),
            _ => Err(Fault::Types),
        }
    }

    /// The entries of a list, with one pass over them paid for.
    pub(super) fn items(&self, meter: &mut Meter) -> Outcome<Entries<'a>> {
        let items = if self.is_list() { self.entries(meter)? } else { return Err(Fault::Types) };
        meter.spend(items.len())?;
        Ok(items)
    }

    /// As exact data, fit to hash or to find a record by. `None` if JSON cannot hold it.
    pub(super) fn to_key(&self, meter: &mut Meter) -> Outcome<Option<Value>> {
        self.expect_exact(meter)?;
        if self.is_list() {
            return self.items(meter)?.values().map(|part| part.to_key(meter)).collect();
        }
        if self.is_map() {
            let entries = self.entries(meter)?;
            meter.spend(entries.len())?;
            let fields = entries.iter().map(|(name, part)| Ok(name.as_text().cloned().zip(part.to_key(meter)?)));
            return Ok(fields.collect::<Outcome<Option<_>>>()?.map(Value::Map));
        }
        Ok(self.as_data().cloned())
    }

    /// Stops soon after there is enough to show, however large the value.
    fn write(&self, out: &mut String) -> fmt::Result {
        const ENOUGH: usize = limits::SHOWN_CHARS * char::MAX.len_utf8();
        match self {
            Self::Data(Value::NonFinite) => write!(out, "NaN"),
            Self::Data(Value::String(text)) => {
                write!(out, "{}", Value::from(text.chars().take(limits::SHOWN_CHARS).collect::<String>()))
            }
            Self::Data(Value::List(_) | Value::Map(_)) | Self::List(_) | Self::Map(_) => {
                let is_map = self.is_map();
                out.push(if is_map { '{' } else { '[' });
                for (position, (key, value)) in Entries::Of(self.clone()).iter().enumerate() {
                    if out.len() > ENOUGH {
                        break;
                    }
                    out.push_str(if position > 0 { "," } else { "" });
                    if is_map {
                        key.write(out)?;
                        out.push(':');
                    }
                    value.write(out)?;
                }
                out.write_char(if is_map { '}' } else { ']' })
            }
            Self::Data(value) => write!(out, "{value}"),
            Self::Fraction(fraction) => write!(out, "{fraction}"),
            Self::Time(time) => out.write_str(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true)),
            Self::Duration(duration) => {
                let nanos = &Number::from(i64::from(duration.subsec_nanos())) * &"1e-9".parse().unwrap_or_default();
                write!(out, "{}s", &Number::from(duration.num_seconds()) + &nanos)
            }
            Self::Type(name) => out.write_str(name),
            Self::Records(records) => {
                out.write_str(&records.len().map_or_else(|_| "records".into(), |count| counted(count, "record")))
            }
        }
    }
}

/// Bounded, and fit for a terminal.
impl fmt::Display for Term<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = String::new();
        self.write(&mut written)?;
        f.write_str(&safe(&written))
    }
}

impl fmt::Debug for Term<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<'a> From<Variable<'a>> for Term<'a> {
    fn from(variable: Variable<'a>) -> Self {
        match variable {
            Variable::Value(value) => Self::Data(value),
            Variable::Time(nanos) => Self::Time(DateTime::from_timestamp_nanos(nanos)),
            Variable::Records(records) => Self::Records(records.into()),
        }
    }
}

impl<'a> From<Vec<Term<'a>>> for Term<'a> {
    fn from(items: Vec<Self>) -> Self {
        Self::List(items.into())
    }
}

impl From<usize> for Term<'_> {
    fn from(count: usize) -> Self {
        Self::Data((count as u64).into())
    }
}

macro_rules! data_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Term<'_> {
            fn from(source: $source) -> Self {
                Self::Data(source.into())
            }
        }
    )*};
}

data_from!(Value, bool, i64, Number, &str, String);
