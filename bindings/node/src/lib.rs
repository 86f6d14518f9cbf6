//! The host surface as a Node addon. `ts/native.ts` is its only caller.

use std::sync::Arc;

use napi::bindgen_prelude::{AsyncTask, Either, Uint8Array};
use napi::{Env, Result, Task};
use napi_derive::napi;
use upheld_host::{Blobs, Error};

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
        let (contract, blobs) = (Arc::clone(&self.compiled), owned(blobs));
        Call::later(move || contract.call(&operation, &request, blobs))
    }

    #[napi]
    pub fn guard(&self, request: String) -> Result<Guard> {
        guarded(|| upheld_host::Guard::new(&self.compiled, &request)).map(|guard| Guard { shared: Arc::new(guard) })
    }
}

#[napi]
pub struct Guard {
    shared: Arc<upheld_host::Guard>,
}

#[napi]
impl Guard {
    #[napi]
    pub fn call(&self, operation: String, request: String, blobs: Vec<Blob>) -> Result<String> {
        guarded(|| self.shared.call(&operation, &request, owned(blobs)))
    }

    #[napi]
    pub fn call_async(&self, operation: String, request: String, blobs: Vec<Blob>) -> AsyncTask<Call> {
        let (guard, blobs) = (Arc::clone(&self.shared), owned(blobs));
        Call::later(move || guard.call(&operation, &request, blobs))
    }
}

type Reply = std::result::Result<String, Error>;

/// A request that is answered off the event loop.
pub struct Call(Option<Box<dyn FnOnce() -> Reply + Send>>);

impl Call {
    fn later(work: impl FnOnce() -> Reply + Send + 'static) -> AsyncTask<Self> {
        AsyncTask::new(Self(Some(Box::new(work))))
    }
}

impl Task for Call {
    type Output = String;
    type JsValue = String;

    fn compute(&mut self) -> Result<String> {
        guarded(self.0.take().ok_or_else(|| napi::Error::from_reason("the request was answered already"))?)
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
    Error::catching(work).map_err(|error| napi::Error::from_reason(error.to_json()))
}
