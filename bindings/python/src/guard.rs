//! The hot half of `upheld.Guard`, and its decisions.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use upheld_host::{Error, ErrorKind};
use upheld_model::{Map, Text, Value};

use crate::_native::{Contract, owned, str_of};
use crate::engine;
use crate::plain::value_of;

#[pyclass(frozen, subclass, module = "upheld._native")]
pub(crate) struct Guard(upheld_host::Guard);

/// What a guard says of one call. It is true if the call is allowed.
#[pyclass(frozen, module = "upheld")]
pub(crate) struct Decision(upheld_host::Decision);

#[pymethods]
impl Guard {
    #[new]
    fn new(py: Python<'_>, contract: &Contract, request: &[u8]) -> PyResult<Self> {
        let request = str_of(request)?;
        engine::run(py, || upheld_host::Guard::new(&contract.0, request)).map(Self)
    }

    /// Decides a call, and in the same step reserves it if it is allowed.
    #[pyo3(signature = (tool, args = None, *, agent = None))]
    fn before<'py>(
        this: &Bound<'py, Self>,
        tool: &str,
        args: Option<&Bound<'py, PyAny>>,
        agent: Option<&str>,
    ) -> PyResult<Bound<'py, Decision>> {
        let args = args.map_or_else(|| Ok(Ok(Map::default().into())), value_of)?;
        let decision = this.get().run(this.py(), |guard| guard.before(Text::new(tool), args, agent.map(Text::new)))?;
        let must_be_shown = decision.made.preview.is_some() && decision.made.is_allowed();
        let decision = Bound::new(this.py(), Decision(decision))?;
        if must_be_shown {
            this.call_method1("_show", (&decision,))?;
        }
        Ok(decision)
    }

    /// Records how an allowed call ended: with a `result`, or with an `error`.
    #[pyo3(signature = (decision, result = None, *, error = None))]
    fn after(
        &self,
        decision: &Bound<'_, PyAny>,
        result: Option<&Bound<'_, PyAny>>,
        error: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let (py, decision, has_failed) = (decision.py(), known(decision)?, error.is_some());
        if has_failed && result.is_some() {
            return Err(misuse(py, "a call ends with a result or with an error, not with both"));
        }
        let value = error.or(result).filter(|_| decision.wants_result).map_or(Ok(Ok(Value::Null)), value_of)?;
        self.run(py, |guard| guard.after(decision.claim(), value, has_failed))
    }

    /// Frees an allowed call that certainly never ran.
    fn cancel(&self, decision: &Bound<'_, PyAny>) -> PyResult<()> {
        let claim = known(decision)?.claim();
        self.run(decision.py(), |guard| guard.cancel(claim))
    }

    fn _call<'py>(
        &self,
        py: Python<'py>,
        operation: &str,
        request: &[u8],
        blobs: Vec<PyBackedBytes>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let request = str_of(request)?;
        let reply = self.run(py, |guard| guard.call(operation, request, owned(&blobs)))?;
        Ok(PyBytes::new(py, reply.as_bytes()))
    }

    #[getter]
    fn _is_durable(&self) -> bool {
        self.0.is_durable()
    }
}

impl Guard {
    /// In memory, the work takes less time than handing over the GIL.
    #[inline]
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&upheld_host::Guard) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let done =
            upheld_host::Error::catching(
                || if self.0.is_durable() { py.detach(|| work(&self.0)) } else { work(&self.0) },
            );
        done.map_err(|error| engine::exception(py, &error))
    }
}

#[pymethods]
impl Decision {
    #[getter]
    fn allowed(&self) -> bool {
        self.0.made.is_allowed()
    }

    #[getter]
    fn action(&self) -> &'static str {
        self.0.made.action.name()
    }

    #[getter]
    fn verdict(&self) -> &'static str {
        self.0.made.verdict.name()
    }

    #[getter]
    fn reason(&self) -> &str {
        &self.0.made.reason
    }

    #[getter]
    fn objections<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("upheld._guard")?.call_method1("objections_of", (self.0.to_json(),))
    }

    #[getter]
    fn id(&self) -> Option<String> {
        self.0.id()
    }

    #[getter]
    fn request(&self) -> Option<String> {
        self.0.request()
    }

    #[getter]
    fn preview(&self) -> Option<&str> {
        self.0.made.preview.as_deref()
    }

    fn __bool__(&self) -> bool {
        self.allowed()
    }

    fn __repr__(&self) -> String {
        format!("<Decision {}{}{}>", self.action(), if self.reason().is_empty() { "" } else { ": " }, self.reason())
    }
}

#[inline]
fn known<'d>(decision: &'d Bound<'_, PyAny>) -> PyResult<&'d upheld_host::Decision> {
    let known = decision.cast_exact::<Decision>().map_err(|_| misuse(decision.py(), "expected a decision of `before`"));
    Ok(&known?.get().0)
}

fn misuse(py: Python<'_>, message: &str) -> PyErr {
    engine::exception(py, &Error::new(ErrorKind::Usage, message))
}
