//! Strict reading of a value into types.
//!
//! Serde's derive would take a list for a struct, which must be refused here. An error
//! gives a path and never a value, since it ends up in a report.

use std::fmt;

use upheld_model::text::{nearest, safe};
use upheld_model::{Map, Text, Value};

pub(crate) trait Shape: Sized {
    fn read(value: &Value) -> Result<Self, ShapeError>;
}

pub(crate) struct ShapeError {
    path: String,
    problem: String,
}

impl ShapeError {
    pub(crate) fn new(problem: String) -> Self {
        Self { path: String::new(), problem }
    }

    fn expected(kind: &str, found: &Value) -> Self {
        Self::new(format!("expected {kind}, found {}", found.kind()))
    }

    fn inside(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }
}

impl fmt::Display for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path.strip_prefix('.') {
            Some(path) => write!(f, "`{path}`: {}", self.problem),
            None => f.write_str(&self.problem),
        }
    }
}

impl Shape for Text {
    fn read(value: &Value) -> Result<Self, ShapeError> {
        value.as_text().cloned().ok_or_else(|| ShapeError::expected("a string", value))
    }
}

impl Shape for bool {
    fn read(value: &Value) -> Result<Self, ShapeError> {
        value.as_bool().ok_or_else(|| ShapeError::expected("true or false", value))
    }
}

impl Shape for u64 {
    fn read(value: &Value) -> Result<Self, ShapeError> {
        value.as_u64().ok_or_else(|| ShapeError::new("expected a whole number, 0 or more".to_owned()))
    }
}

impl<T: Shape> Shape for Option<T> {
    fn read(value: &Value) -> Result<Self, ShapeError> {
        if value.is_null() { Ok(None) } else { T::read(value).map(Some) }
    }
}

impl<T: Shape> Shape for Vec<T> {
    fn read(value: &Value) -> Result<Self, ShapeError> {
        let items = value.as_list().ok_or_else(|| ShapeError::expected("a list", value))?.iter().enumerate();
        items.map(|(position, item)| T::read(item).map_err(|error| error.inside(&format!("[{position}]")))).collect()
    }
}

/// A map that has no key but these.
pub(crate) fn fields<'a>(value: &'a Value, known: &[&str]) -> Result<&'a Map, ShapeError> {
    let map = value.as_map().ok_or_else(|| ShapeError::expected("a map", value))?;
    // The least, so that the order in which the keys were written does not change the report.
    let Some(unknown) = map.iter().map(|(key, _)| key).filter(|key| !known.contains(&key.as_str())).min() else {
        return Ok(map);
    };
    let hint = nearest(unknown, known.iter().copied()).map(|name| format!("; did you mean `{name}`?"));
    Err(ShapeError::new(format!("unknown field `{}`{}", safe(unknown), hint.unwrap_or_default())))
}

pub(crate) fn field<T: Shape>(map: &Map, name: &str, default: Option<T>) -> Result<T, ShapeError> {
    match map.get(name).filter(|value| default.is_none() || !value.is_null()) {
        Some(value) => T::read(value).map_err(|error| error.inside(name).inside(".")),
        None => default.ok_or_else(|| ShapeError::new(format!("missing field `{name}`"))),
    }
}

/// A struct that is read from a map. A field that has a default may be left out, or be null.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $kind:ty $(= $default:expr)?),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub(crate) struct $name {
            $($(#[$note])* pub(crate) $field: $kind),*
        }

        impl $crate::shape::Shape for $name {
            fn read(value: &upheld_model::Value) -> Result<Self, $crate::shape::ShapeError> {
                let map = $crate::shape::fields(value, &[$(stringify!($field)),*])?;
                Ok(Self { $($field: $crate::shape::field(map, stringify!($field), None$(.or(Some($default)))?)?),* })
            }
        }
    };
}

/// An enum that is read from one of a few words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $word:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum $name {
            $($variant),*
        }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];
            pub(crate) const WORDS: &[&str] = &[$($word),*];

            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),*
                }
            }
        }

        impl $crate::shape::Shape for $name {
            fn read(value: &upheld_model::Value) -> Result<Self, $crate::shape::ShapeError> {
                let known = Self::ALL.iter().copied().find(|known| value.as_str() == Some(known.name()));
                known.ok_or_else(|| $crate::shape::ShapeError::new(format!("expected one of {}", Self::WORDS.join(", "))))
            }
        }
    };
}

pub(crate) use {record, words};
