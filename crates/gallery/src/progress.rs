//! Telling a caller how long work is going, and letting it cancel.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crate::error::{Problem, StoreResult};

/// A wait is not worth reporting until it has lasted this long.
const NOTICEABLE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

/// What a gallery is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// It is searching, adding, copying or encoding.
    Working {
        /// The work that is finished.
        done: usize,
        /// All of the work of this call.
        total: usize,
    },
    /// Another change must end first, or an earlier release must close the file.
    WaitingForWriter,
    /// The change is committed, but readers that began earlier must end before what it removed can be erased.
    WaitingForReaders,
}

/// Called again and again during long work or a wait. It cancels by returning `Break`.
pub type Progress<'a> = &'a dyn Fn(Step) -> ControlFlow<()>;

/// The [`Progress`] that reports to nobody and never cancels.
pub const SILENT: Progress<'static> = &|_| ControlFlow::Continue(());

pub(crate) fn report(progress: Progress<'_>, step: Step) -> StoreResult<()> {
    match progress(step) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(()) => Err(Problem::Cancelled),
    }
}

/// Repeats `attempt` until it gives a value, and reports `step` meanwhile. Gives none if `timeout` passes first.
pub(crate) fn wait_for<T>(
    progress: Progress<'_>,
    step: Step,
    timeout: Duration,
    mut attempt: impl FnMut() -> StoreResult<Option<T>>,
) -> StoreResult<Option<T>> {
    let start = Instant::now();
    loop {
        let value = attempt()?;
        let waited = start.elapsed();
        if value.is_some() || waited >= timeout {
            return Ok(value);
        }
        if waited >= NOTICEABLE {
            report(progress, step)?;
        }
        std::thread::sleep((waited / 8).clamp(Duration::from_micros(200), LONGEST_PAUSE));
    }
}
