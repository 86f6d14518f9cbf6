//! The host surface as a Node addon. `ts/native.ts` is its only caller.

use std::mem::take;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use napi::bindgen_prelude::{AsyncTask, Either, Uint8Array};
use napi::{Env, Result, Task};
use napi_derive::napi;
use upheld_host::{Blobs, Error, ErrorKind};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Blob = Either<String, Uint8Array>;

#[napi]
pub fn call(operation: String, request: String, blobs: Vec<Blob>) -> Result<String> {
    guarded(|| upheld_host::call(&operation, &request, owned(blobs)))
}

#[napi]
pub struct Contract {
    compiled: Arc<upheld_host::Contract>,
}

#[napi]
impl Contract {
    #[napi(constructor)]
    pub fn new(request: String) -> Result<Self> {
        guarded(|| upheld_host::Contract::new(&request)).map(|compiled| Self { compiled: Arc::new(compiled) })
    }

    #[napi]
    pub fn call(&self, operation: String, request: String, blobs: Vec<Blob>) -> Result<String> {
        guarded(|| self.compiled.call(&operation, &request, owned(blobs)))
    }

    #[napi]
    pub fn call_async(&self, operation: String, request: String, blobs: Vec<Blob>) -> AsyncTask<Call> {
        AsyncTask::new(Call { contract: Arc::clone(&self.compiled), operation, request, blobs: owned(blobs) })
    }
}

/// A request that is answered off the event loop.
pub struct Call {
    contract: Arc<upheld_host::Contract>,
    operation: String,
    request: String,
    blobs: Blobs,
}

impl Task for Call {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> Result<String> {
        guarded(|| self.contract.call(&self.operation, &self.request, take(&mut self.blobs)))
    }

    fn resolve(&mut self, _: Env, reply: String) -> Result<String> {
        Ok(reply)
    }
}

/// Copies bytes, since JavaScript may change a buffer while another thread reads it.
fn owned(blobs: Vec<Blob>) -> Blobs {
    let bytes = |blob: Blob| match blob {
        Either::A(text) => text.into_bytes(),
        Either::B(bytes) => bytes.to_vec(),
    };
    blobs.into_iter().map(bytes).collect()
}

/// Throws the JSON of a failure. A panic is one too, since it would otherwise end the process.
fn guarded<T>(work: impl FnOnce() -> std::result::Result<T, Error>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let why = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Error::new(ErrorKind::Usage, format!("a bug in upheld: {}", why.unwrap_or("a panic"))))
    });
    outcome.map_err(|error| napi::Error::from_reason(error.to_json()))
}
