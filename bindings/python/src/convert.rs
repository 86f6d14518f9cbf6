//! Python values as JSON, with every number exact. `docs/libraries.md` lists what each type becomes.
//!
//! NaN, the infinities and lone surrogates are written as Python's `json` writes them, so the engine treats them as it
//! does in a file.

use base64::prelude::{BASE64_STANDARD, Engine};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use upheld_host::{Error, ErrorKind};
use upheld_model::limits;
use upheld_model::text::safe;

use crate::engine;

type Object<'py> = Bound<'py, PyAny>;

/// Steps of the way to a fault that its message spells out.
const STEPS_SHOWN: usize = 8;

/// Far more than the engine compares exactly. Spelling out an integer takes quadratic time.
const INTEGER_BITS: usize = 100 * limits::DIGITS;

/// Appends `value` to `out`, or raises `InputError`.
pub(crate) fn write(value: &Object<'_>, out: &mut Vec<u8>) -> PyResult<()> {
    let py = value.py();
    let mut writer = Writer { start: out.len(), out, depth: 0 };
    // PyO3 panics if a value's own code resizes a dict that is being read.
    let written =
        upheld_host::Error::catching(|| Ok(writer.value(value))).map_err(|error| engine::exception(py, &error))?;
    written.map_err(|fault| fault.into_exception(py))
}

struct Fault {
    cause: Cause,
    /// The keys and positions that lead to the value, the innermost first.
    steps: Vec<String>,
}

enum Cause {
    Refused(String),
    Raised(PyErr),
}

type Written = Result<(), Box<Fault>>;

fn refused(why: impl Into<String>) -> Box<Fault> {
    Box::new(Fault { cause: Cause::Refused(why.into()), steps: Vec::new() })
}

impl From<PyErr> for Box<Fault> {
    fn from(error: PyErr) -> Self {
        Box::new(Fault { cause: Cause::Raised(error), steps: Vec::new() })
    }
}

impl Fault {
    fn under(mut self: Box<Self>, step: String) -> Box<Self> {
        self.steps.push(step);
        self
    }

    fn into_exception(self, py: Python<'_>) -> PyErr {
        let (why, raised) = match self.cause {
            Cause::Refused(why) => (why, None),
            Cause::Raised(error) if error.is_instance_of::<PyException>(py) => (error.to_string(), Some(error)),
            Cause::Raised(interrupt) => return interrupt,
        };
        let way: String = self.steps.iter().rev().take(STEPS_SHOWN).map(String::as_str).collect();
        let rest = if self.steps.len() > STEPS_SHOWN { "…" } else { "" };
        let message = format!("cannot convert `value{way}{rest}` to JSON: {why}");
        let exception = engine::exception(py, &Error::new(ErrorKind::Input, message));
        exception.set_cause(py, raised);
        exception
    }
}

struct Writer<'o> {
    out: &'o mut Vec<u8>,
    start: usize,
    depth: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Object<'_>) -> Written {
        // A few lists that share their items can spell out more than memory holds.
        if self.out.len() - self.start > limits::DOCUMENT_BYTES {
            return Err(refused(format!("the whole is over {} MiB", limits::DOCUMENT_BYTES >> 20)));
        }
        if let Ok(text) = value.cast_exact::<PyString>() {
            self.string(text)
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.nested(|writer| writer.map(dict.iter().map(Ok)))
        } else if value.is_exact_instance_of::<PyInt>() {
            self.integer(value)
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            self.nested(|writer| writer.list(list.iter().map(Ok)))
        } else if value.is_none() {
            self.raw("null")
        } else if let Ok(flag) = value.cast_exact::<PyBool>() {
            self.raw(if flag.is_true() { "true" } else { "false" })
        } else if let Ok(float) = value.cast::<PyFloat>() {
            self.float(float.value())
        } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
            self.nested(|writer| writer.list(tuple.iter().map(Ok)))
        } else {
            self.nested(|writer| writer.other(value))
        }
    }

    fn other(&mut self, value: &Object<'_>) -> Written {
        let (py, class) = (value.py(), value.get_type());
        let modules = py.import("sys")?.getattr("modules")?;
        // Nothing is an instance of a class whose module was never imported.
        let is_a = |module: &str, name: &str| {
            let class = modules.get_item(module).and_then(|module| module.getattr(name));
            class.and_then(|class| value.is_instance(&class)).unwrap_or(false)
        };
        if is_a("enum", "Enum") {
            self.value(&value.getattr("value")?)
        } else if let Ok(text) = value.cast::<PyString>() {
            self.string(text)
        } else if value.is_instance_of::<PyInt>() {
            self.integer(value)
        } else if is_a("decimal", "Decimal") {
            self.decimal(value)
        } else if is_a("pydantic.main", "BaseModel") && class.hasattr("model_dump")? {
            // The providers' clients build models without validation, of which a dump would warn.
            self.value(&value.call_method("model_dump", (), Some(&[("warnings", false)].into_py_dict(py)?))?)
        } else if is_a("pydantic.main", "BaseModel") || is_a("pydantic.v1.main", "BaseModel") {
            self.value(&value.call_method0("dict")?)
        } else if class.hasattr("__dataclass_fields__")? {
            self.fields(value, &py.import("dataclasses")?.call_method1("fields", (value,))?)
        } else if class.hasattr("__attrs_attrs__")? {
            self.fields(value, &class.getattr("__attrs_attrs__")?)
        } else if class.hasattr("_asdict")? {
            self.value(&value.call_method0("_asdict")?)
        } else if is_a("types", "SimpleNamespace") {
            self.value(&value.getattr("__dict__")?)
        } else if is_a("builtins", "bytes") || is_a("builtins", "bytearray") || is_a("builtins", "memoryview") {
            self.bytes(py.get_type::<PyBytes>().call1((value,))?.extract::<&[u8]>().map_err(PyErr::from)?)
        } else if is_a("datetime", "date") || is_a("datetime", "time") {
            self.value(&value.call_method0("isoformat")?)
        } else if is_a("os", "PathLike") {
            self.value(&value.call_method0("__fspath__")?)
        } else if is_a("uuid", "UUID") || is_a("datetime", "timedelta") || is_a("pydantic.networks", "AnyUrl") {
            self.string(&value.str()?)
        } else if is_a("builtins", "BaseException") {
            self.text(&format!("{}: {}", class.name()?, value.str()?.to_string_lossy()))
        } else if is_a("numpy", "ndarray") || is_a("numpy", "generic") {
            self.value(&value.call_method0("tolist")?)
        } else {
            self.collection(value)
        }
    }

    fn collection(&mut self, value: &Object<'_>) -> Written {
        let kinds = value.py().import("collections.abc")?;
        let is_a = |name: &str| value.is_instance(&kinds.getattr(name)?);
        if is_a("Mapping")? {
            self.map(value.try_iter()?.map(|key| key.and_then(|key| Ok((key.clone(), value.get_item(key)?)))))
        } else if is_a("Set")? {
            self.set(value)
        } else if is_a("Sequence")? || is_a("ValuesView")? {
            self.list(value.try_iter()?)
        } else {
            Err(refused(format!("it is of type `{}`", value.get_type().name()?)))
        }
    }

    fn nested(&mut self, write: impl FnOnce(&mut Self) -> Written) -> Written {
        // An object counts once for itself and once for the dict that it gives. The engine has the exact limit.
        if self.depth > 2 * limits::NESTING {
            return Err(refused(format!("it holds itself, or is nested over {} deep", limits::NESTING)));
        }
        self.depth += 1;
        let written = write(self);
        self.depth -= 1;
        written
    }

    fn list<'py>(&mut self, items: impl Iterator<Item = PyResult<Object<'py>>>) -> Written {
        self.out.push(b'[');
        for (position, item) in items.enumerate() {
            if position > 0 {
                self.out.push(b',');
            }
            self.value(&item?).map_err(|fault| fault.under(format!("[{position}]")))?;
        }
        self.raw("]")
    }

    /// Sorted, since a report must not depend on hash order.
    fn set(&mut self, set: &Object<'_>) -> Written {
        let start = self.out.len();
        let mut spans = Vec::new();
        for item in set.try_iter()? {
            let from = self.out.len() - start;
            self.value(&item?)?;
            spans.push(from..self.out.len() - start);
        }
        let written = self.out.split_off(start);
        let mut items: Vec<&[u8]> = spans.into_iter().filter_map(|span| written.get(span)).collect();
        items.sort_unstable();
        self.out.push(b'[');
        self.out.extend(items.join(&b','));
        self.raw("]")
    }

    fn map<'py>(&mut self, members: impl Iterator<Item = PyResult<(Object<'py>, Object<'py>)>>) -> Written {
        self.out.push(b'{');
        for (position, member) in members.enumerate() {
            let (key, value) = member?;
            if position > 0 {
                self.out.push(b',');
            }
            let start = self.out.len();
            self.value(&key)?;
            if self.out.get(start) != Some(&b'"') {
                let json = self.out.split_off(start);
                self.text(&String::from_utf8_lossy(&json))?;
            }
            self.out.push(b':');
            self.value(&value).map_err(|fault| fault.under(format!(".{}", safe(&key.to_string()))))?;
        }
        self.raw("}")
    }

    fn fields<'py>(&mut self, value: &Object<'py>, fields: &Object<'py>) -> Written {
        self.map(fields.try_iter()?.map(|field| {
            let name = field?.getattr("name")?;
            let member = value.getattr(name.cast::<PyString>()?)?;
            Ok((name, member))
        }))
    }

    fn integer(&mut self, value: &Object<'_>) -> Written {
        if let Ok(small) = value.extract::<i64>() {
            return serde_json::to_writer(&mut *self.out, &small).map_err(|error| refused(error.to_string()));
        }
        if value.call_method0("bit_length")?.extract::<usize>()? > INTEGER_BITS {
            return Err(refused(format!("it is an integer of over {} bits", INTEGER_BITS)));
        }
        // `str` refuses an integer of a few thousand digits, and `Decimal` does not.
        self.decimal(value)
    }

    fn decimal(&mut self, value: &Object<'_>) -> Written {
        let text = value.py().import("decimal")?.call_method1("Decimal", (value,))?.str()?;
        let text = text.to_str()?;
        self.raw(if text.contains("NaN") { "NaN" } else { text })
    }

    fn float(&mut self, value: f64) -> Written {
        match value {
            f64::INFINITY => self.raw("Infinity"),
            f64::NEG_INFINITY => self.raw("-Infinity"),
            _ if value.is_nan() => self.raw("NaN"),
            _ => serde_json::to_writer(&mut *self.out, &value).map_err(|error| refused(error.to_string())),
        }
    }

    fn bytes(&mut self, bytes: &[u8]) -> Written {
        match str::from_utf8(bytes) {
            Ok(text) => self.text(text),
            Err(_) => self.text(&BASE64_STANDARD.encode(bytes)),
        }
    }

    fn string(&mut self, string: &Bound<'_, PyString>) -> Written {
        match string.to_str() {
            Ok(text) => self.text(text),
            // It has a surrogate, which UTF-8 cannot hold and `json` escapes.
            Err(_) => self.raw(string.py().import("json")?.call_method1("dumps", (string,))?.str()?.to_str()?),
        }
    }

    fn text(&mut self, text: &str) -> Written {
        serde_json::to_writer(&mut *self.out, text).map_err(|error| refused(error.to_string()))
    }

    fn raw(&mut self, json: &str) -> Written {
        self.out.extend_from_slice(json.as_bytes());
        Ok(())
    }
}
