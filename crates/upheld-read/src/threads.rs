//! Keeps the number of threads within a cap on address space, such as `ulimit -v` sets.

/// A thread takes address space for its stack and its allocators, and then for the document that it reads.
#[cfg(unix)]
const BYTES_PER_THREAD: u64 = 400 << 20;

/// Does nothing without a cap, or where the threads have been started.
#[cfg(unix)]
pub(crate) fn fit_to_memory_cap() {
    let Some(cap) = rustix::process::getrlimit(rustix::process::Resource::As).current else { return };
    let asked_for = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok());
    let wanted = asked_for.or_else(|| std::thread::available_parallelism().ok()).map_or(1, std::num::NonZero::get);
    let most = usize::try_from(cap / BYTES_PER_THREAD).unwrap_or(usize::MAX).max(1);
    if wanted > most && rayon::current_thread_index().is_none() {
        let _ = rayon::ThreadPoolBuilder::new().num_threads(most).build_global();
    }
}

#[cfg(not(unix))]
pub(crate) fn fit_to_memory_cap() {}
