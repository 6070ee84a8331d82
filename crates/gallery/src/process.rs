//! Staying right in a forked child, which has its parent's memory but none of its other threads.

use std::sync::{Arc, LazyLock};

use arc_swap::ArcSwap;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A value that each process has for itself, such as a lock or a connection. A forked child starts with the default,
/// and neither uses nor drops its parent's.
#[derive(Default)]
pub(crate) struct PerProcess<T>(ArcSwap<Owned<Arc<T>>>);

impl<T: Default> PerProcess<T> {
    pub fn get(&self) -> Arc<T> {
        loop {
            let current = self.0.load();
            if let Some(value) = current.get() {
                return Arc::clone(value);
            }
            self.0.compare_and_swap(&current, Arc::default());
        }
    }
}

/// A value that only the process which made it may use or drop.
pub(crate) struct Owned<T> {
    process: u32,
    value: Option<T>,
}

impl<T> Owned<T> {
    pub fn new(value: T) -> Self {
        Self { process: std::process::id(), value: Some(value) }
    }

    /// The value, unless this is a forked child.
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.process == std::process::id())
    }

    /// The value to change, unless this is a forked child.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.value.as_mut().filter(|_| self.process == std::process::id())
    }

    /// Takes the value out, unless this is a forked child.
    #[cfg(feature = "postgres")]
    pub fn take(&mut self) -> Option<T> {
        self.value.take_if(|_| self.process == std::process::id())
    }
}

impl<T: Default> Default for Owned<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.value.take());
        }
    }
}

/// Runs parallel work. Rayon's global pool has no threads in a forked child, so a child gets a pool of its own.
pub(crate) struct Threads {
    first_process: u32,
    pool: PerProcess<std::sync::OnceLock<Option<ThreadPool>>>,
}

impl Threads {
    pub fn shared() -> &'static Self {
        static THREADS: LazyLock<Threads> =
            LazyLock::new(|| Threads { first_process: std::process::id(), pool: PerProcess::default() });
        &THREADS
    }

    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        if self.first_process == std::process::id() || rayon::current_thread_index().is_some() {
            return work();
        }
        match self.pool.get().get_or_init(|| ThreadPoolBuilder::new().build().ok()) {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }
}
