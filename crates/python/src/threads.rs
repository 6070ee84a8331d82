//! Working without the GIL, also in a forked process.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use pyo3::Python;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Runs `work` while other Python threads go on.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    match pool_after_fork() {
        Some(pool) => py.detach(|| pool.install(work)),
        None => py.detach(work),
    }
}

/// A fork, as by `multiprocessing`, inherits rayon's global pool without its threads, and would wait for them for ever.
fn pool_after_fork() -> Option<Arc<ThreadPool>> {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    // Locked only under the GIL, so never at a fork.
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let process = std::process::id();
    if *FIRST_PROCESS.get_or_init(|| process) == process {
        return None;
    }
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if pools.last().is_none_or(|(owner, _)| *owner != process) {
        pools.push((process, Arc::new(ThreadPoolBuilder::new().build().expect("threads can be started"))));
    }
    pools.last().map(|(_, pool)| pool.clone())
}
