//! Python values as the engine's. Plain ones go straight there, and the rest by way of their JSON.

use std::sync::Arc;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};
use upheld_host::Converted;
use upheld_model::{Map, Number, Text, Value, limits};

use crate::convert;

/// Past this, a value is left to the converter, which knows the limits.
const PLAIN_BYTES: usize = 1 << 20;

/// Raises only an interrupt.
#[inline]
pub(crate) fn value_of(object: &Bound<'_, PyAny>) -> PyResult<Converted> {
    match (Plain { room: PLAIN_BYTES }).value(object, 0) {
        Some(value) => Ok(Ok(value)),
        None => by_json(object),
    }
}

fn by_json(object: &Bound<'_, PyAny>) -> PyResult<Converted> {
    let (py, mut json) = (object.py(), Vec::new());
    match convert::write(object, &mut json) {
        Ok(()) => Ok(upheld_host::converted(&json)),
        Err(error) if error.is_instance_of::<PyException>(py) => Ok(Err(error.value(py).to_string())),
        Err(interrupt) => Err(interrupt),
    }
}

struct Plain {
    room: usize,
}

impl Plain {
    fn value(&mut self, object: &Bound<'_, PyAny>, depth: usize) -> Option<Value> {
        self.room = self.room.checked_sub(size_of::<Value>()).filter(|_| depth < limits::NESTING / 2)?;
        if object.is_exact_instance_of::<PyString>() {
            self.text(object).map(Value::String)
        } else if object.is_exact_instance_of::<PyInt>() {
            object.extract::<i64>().ok().map(Value::from)
        } else if let Ok(dict) = object.cast_exact::<PyDict>() {
            let mut members = dict.iter();
            let entries = filled(members.len(), || {
                let (key, member) = members.next()?;
                Some((self.text(&key)?, self.value(&member, depth + 1)?))
            });
            Map::new(entries?).ok().map(Value::Map)
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            let mut items = list.iter();
            filled(items.len(), || self.value(&items.next()?, depth + 1)).map(Value::List)
        } else if object.is_none() {
            Some(Value::Null)
        } else if let Ok(flag) = object.cast_exact::<PyBool>() {
            Some(flag.is_true().into())
        } else {
            Number::from_f64(object.cast_exact::<PyFloat>().ok()?.value()).map(Value::Number)
        }
    }

    #[inline]
    fn text(&mut self, object: &Bound<'_, PyAny>) -> Option<Text> {
        let text = object.cast_exact::<PyString>().ok()?.to_str().ok()?;
        self.room = self.room.checked_sub(text.len())?;
        Some(Text::new(text))
    }
}

/// In one allocation, where collecting into an `Option` takes two.
#[inline]
fn filled<T: Default>(length: usize, mut next: impl FnMut() -> Option<T>) -> Option<Arc<[T]>> {
    let mut is_whole = true;
    let item = |_| {
        let item = if is_whole { next() } else { None };
        is_whole = item.is_some();
        item.unwrap_or_default()
    };
    let items = (0..length).map(item).collect();
    is_whole.then_some(items)
}
