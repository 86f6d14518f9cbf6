//! What the proxy and the receiver share, as programs that run until they are told to stop.

use std::sync::{Mutex, MutexGuard, PoisonError};

use upheld::model::text::escaped;

/// On standard error, since standard output belongs to the protocol or the results.
pub(crate) fn say(text: &str) {
    crate::terminal::tell(|_| format!("upheld: {}\n", escaped(text)));
}

pub(crate) fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes over the signals that ask a program to stop. The future ends with the number of the first that comes.
#[cfg(unix)]
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = u8>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => 2,
            _ = terminate.recv() => 15,
        }
    })
}

#[cfg(windows)]
pub(crate) fn stop_signal() -> std::io::Result<impl Future<Output = u8>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.map_or(2, |()| 2) })
}
