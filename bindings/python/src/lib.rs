//! `upheld._native`: the host surface, the command and the converter of values, as Python functions.

mod convert;
mod engine;
mod guard;
mod plain;

use pyo3::prelude::*;

// Reading allocates on every core, and the system allocators are slower at that.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::{self, Write};

    use pyo3::prelude::*;
    use pyo3::pybacked::PyBackedBytes;
    use pyo3::types::{PyBytes, PyList};

    use crate::{convert, engine};

    #[pymodule_export]
    use crate::guard::{Decision, Guard};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyclass(frozen, module = "upheld._native")]
    pub(crate) struct Contract(pub(crate) upheld_host::Contract);

    #[pymethods]
    impl Contract {
        #[new]
        fn new(py: Python<'_>, request: &[u8]) -> PyResult<Self> {
            let request = str_of(request)?;
            engine::run(py, || upheld_host::Contract::new(request)).map(Self)
        }

        fn call<'py>(
            &self,
            py: Python<'py>,
            operation: &str,
            request: &[u8],
            blobs: Vec<PyBackedBytes>,
        ) -> PyResult<Bound<'py, PyBytes>> {
            let request = str_of(request)?;
            let reply = engine::run(py, || self.0.call(operation, request, owned(&blobs)))?;
            Ok(PyBytes::new(py, reply.as_bytes()))
        }
    }

    #[pyclass(module = "upheld._native")]
    struct Task(upheld_host::Task);

    #[pymethods]
    impl Task {
        #[new]
        fn new(py: Python<'_>, contract: &Contract, request: &[u8]) -> PyResult<Self> {
            let request = str_of(request)?;
            engine::run(py, || upheld_host::Task::new(&contract.0, request)).map(Self)
        }

        fn call<'py>(
            &mut self,
            py: Python<'py>,
            operation: &str,
            blobs: Vec<PyBackedBytes>,
        ) -> PyResult<Vec<Bound<'py, PyBytes>>> {
            let blobs: Vec<&[u8]> = blobs.iter().map(|blob| &**blob).collect();
            let reply = engine::run(py, || self.0.call(operation, &blobs))?;
            Ok(reply.iter().map(|blob| PyBytes::new(py, blob)).collect())
        }
    }

    #[pyfunction]
    fn call<'py>(
        py: Python<'py>,
        operation: &str,
        request: &[u8],
        blobs: Vec<PyBackedBytes>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let request = str_of(request)?;
        let reply = engine::run(py, || upheld_host::call(operation, request, owned(&blobs)))?;
        Ok(PyBytes::new(py, reply.as_bytes()))
    }

    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> PyResult<u8> {
        let code = upheld_host::Error::catching(|| Ok(py.detach(|| upheld_cli::run(arguments))));
        // Python's exit does not flush Rust's buffer. A closed pipe must not change the verdict.
        let _ = io::stdout().flush();
        code.map_err(|error| engine::exception(py, &error))
    }

    #[pyfunction]
    fn to_json<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyBytes>> {
        let mut json = Vec::new();
        convert::write(value, &mut json)?;
        Ok(PyBytes::new(value.py(), &json))
    }

    #[pyfunction]
    fn to_json_lines<'py>(values: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyBytes>> {
        let mut lines = Vec::new();
        for value in values {
            convert::write(&value, &mut lines)?;
            lines.push(b'\n');
        }
        Ok(PyBytes::new(values.py(), &lines))
    }

    #[pyfunction]
    fn before_fork(py: Python<'_>) {
        py.detach(upheld_host::before_fork);
    }

    #[pyfunction]
    fn after_fork() {
        upheld_host::after_fork();
    }

    pub(crate) fn str_of(request: &[u8]) -> PyResult<&str> {
        str::from_utf8(request).map_err(|error| pyo3::exceptions::PyValueError::new_err(error.to_string()))
    }

    pub(crate) fn owned(blobs: &[PyBackedBytes]) -> upheld_host::Blobs {
        blobs.iter().map(|blob| blob.to_vec()).collect()
    }
}
