//! Dot paths into values: `customer.tier`, `items[0].id`, `items[*].id`.

use std::fmt;
use std::str::FromStr;

use crate::text::safe;
use crate::{Text, Value};

/// The way to a part of a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path {
    text: Text,
    segments: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Key(Text),
    Index(usize),
    /// `[*]`
    Each,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` is not a path such as `customer.tier` or `items[0].id`", safe(.0))]
pub struct PathError(Text);

impl Path {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// Whether the path has a `[*]`, and so may lead to many values.
    pub fn fans_out(&self) -> bool {
        self.segments.contains(&Segment::Each)
    }

    /// The value at the end of a path that does not fan out.
    #[inline]
    pub fn get<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.segments.iter().try_fold(root, |value, segment| segment.get(value))
    }

    /// Every value that the path leads to, or `None` if it breaks off anywhere.
    pub fn all<'v>(&self, root: &'v Value) -> Option<Vec<&'v Value>> {
        self.segments.iter().try_fold(vec![root], |values, segment| match segment {
            Segment::Each => {
                let lists: Option<Vec<_>> = values.into_iter().map(Value::as_list).collect();
                Some(lists?.into_iter().flatten().collect())
            }
            _ => values.into_iter().map(|value| segment.get(value)).collect(),
        })
    }
}

impl Segment {
    #[inline]
    fn get<'v>(&self, value: &'v Value) -> Option<&'v Value> {
        match (self, value) {
            (Self::Key(key), Value::Map(map)) => map.get_text(key),
            (Self::Key(digits), Value::List(items)) => items.get(digits.parse::<usize>().ok()?),
            (Self::Index(index), Value::List(items)) => items.get(*index),
            _ => None,
        }
    }
}

impl FromStr for Path {
    type Err = PathError;

    fn from_str(text: &str) -> Result<Self, PathError> {
        let invalid = || PathError(text.into());
        let mut segments = Vec::new();
        for (position, part) in text.split('.').enumerate() {
            let mut pieces = part.split('[');
            match pieces.next().unwrap_or_default() {
                "" if position == 0 && !part.is_empty() => {}
                key if key.is_empty() || key.contains(']') => return Err(invalid()),
                key => segments.push(Segment::Key(key.into())),
            }
            for subscript in pieces {
                segments.push(match subscript.strip_suffix(']').ok_or_else(invalid)? {
                    "*" => Segment::Each,
                    digits => Segment::Index(digits.parse().map_err(|_| invalid())?),
                });
            }
        }
        Ok(Self { text: text.into(), segments })
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&safe(&self.text))
    }
}
