//! Runs the engine without the GIL, and turns its errors and panics into exceptions.

use std::process;
use std::sync::{Mutex, OnceLock, PoisonError};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use upheld_host::{Error, ErrorKind};

pub(crate) fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    let outcome = Error::catching(|| match pool_after_fork()? {
        None => py.detach(work),
        Some(pool) => py.detach(|| pool.install(work)),
    });
    outcome.map_err(|error| exception(py, &error))
}

pub(crate) fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let built = py.import("upheld._errors").and_then(|errors| errors.call_method1("from_json", (error.to_json(),)));
    built.map_or_else(|failure| failure, PyErr::from_value)
}

/// A forked child, as `multiprocessing` makes, inherits the global pool without its threads, and would wait for ever.
fn pool_after_fork() -> Result<Option<&'static ThreadPool>, Error> {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);

    let process = process::id();
    if *FIRST_PROCESS.get_or_init(|| process) == process {
        return Ok(None);
    }
    let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if pool.is_none_or(|(owner, _)| owner != process) {
        let fresh = ThreadPoolBuilder::new().build().map_err(|error| Error::new(ErrorKind::Usage, error))?;
        *pool = Some((process, Box::leak(Box::new(fresh))));
    }
    Ok(pool.map(|(_, pool)| pool))
}
