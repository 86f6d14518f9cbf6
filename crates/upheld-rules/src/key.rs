//! Business keys: the values, such as an order id, that a rule judges apart.

use upheld_model::text::{bare, shown};
use upheld_model::{Path, Value};

use crate::act::{Act, Subject};
use crate::choose::Doubt;

/// The paths to a key's parts. With none, every call has the one key `null`.
#[derive(Clone, Debug, Default)]
pub(crate) struct KeyPaths(pub(crate) Vec<KeyPath>);

#[derive(Clone, Debug)]
pub(crate) struct KeyPath {
    pub(crate) path: Path,
    pub(crate) in_result: bool,
}

impl KeyPaths {
    /// The key of a call. A message has the key `null`, which stands for every key.
    pub(crate) fn of(&self, act: &Act<'_>) -> Result<Value, Doubt> {
        if let Subject::Message(_) = act.subject {
            return Ok(Value::Null);
        }
        self.joined(|KeyPath { path, in_result }| {
            let (root, part) = if *in_result { (act.result()?, "result field") } else { (act.args()?, "argument") };
            usable(path, root).map_err(|flaw| format!("{act} {}", flaw.describe(part, path)).into())
        })
    }

    /// The key of a record, or the path that fails and why.
    pub(crate) fn of_record<'p>(&'p self, record: &Value) -> Result<Value, (&'p Path, Flaw)> {
        self.joined(|KeyPath { path, .. }| usable(path, record).map_err(|flaw| (path, flaw)))
    }

    fn joined<'p, 'v, E>(&'p self, part: impl Fn(&'p KeyPath) -> Result<&'v Value, E>) -> Result<Value, E> {
        match self.0.as_slice() {
            [] => Ok(Value::Null),
            [only] => part(only).cloned(),
            several => several.iter().map(|path| part(path).cloned()).collect(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Such as ` for order_id=O-1042`, or nothing for the key `null`.
    pub(crate) fn label(&self, key: &Value) -> String {
        if key.is_null() {
            return String::new();
        }
        let parts = if self.0.len() == 1 { std::slice::from_ref(key) } else { key.one_or_many() };
        let named = self.0.iter().zip(parts).map(|(KeyPath { path, .. }, part)| format!("{path}={}", bare(part)));
        format!(" for {}", named.collect::<Vec<_>>().join(", "))
    }
}

impl FromIterator<Path> for KeyPaths {
    fn from_iter<I: IntoIterator<Item = Path>>(paths: I) -> Self {
        Self(paths.into_iter().map(|path| KeyPath { path, in_result: false }).collect())
    }
}

/// Why a field cannot be judged.
pub(crate) enum Flaw {
    Missing,
    Inexact(Value),
}

impl Flaw {
    /// To follow the name of what has the field, which is a `part` of it such as an "argument".
    pub(crate) fn describe(&self, part: &str, path: &Path) -> String {
        match self {
            Self::Missing => format!("has no {part} {path}"),
            Self::Inexact(value) => format!("has {path}={}, which cannot be compared exactly", shown(value)),
        }
    }
}

/// The value at `path`, if it can be compared.
pub(crate) fn exact<'v>(path: &Path, root: &'v Value) -> Result<&'v Value, Flaw> {
    let value = path.get(root).ok_or(Flaw::Missing)?;
    if value.is_exact() { Ok(value) } else { Err(Flaw::Inexact(value.clone())) }
}

/// The value at `path`, if it can serve as a key. `null` cannot.
pub(crate) fn usable<'v>(path: &Path, root: &'v Value) -> Result<&'v Value, Flaw> {
    exact(path, root).and_then(|value| if value.is_null() { Err(Flaw::Missing) } else { Ok(value) })
}
