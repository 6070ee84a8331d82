//! One call: its options, its job, and what it has to tell the caller.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};

use crosspose::core::Progress;
use crosspose::options::{Declared, Options};
use crosspose::{Input, Job, Networks, ReadOptions, Weights};
use pyo3::prelude::*;

use crate::error::{Result, in_python_spelling, invalid};
use crate::samples::Samples;
use crate::threads::detached;

/// Shared by all calls, so that a loop over camera frames loads its network once.
static NETWORKS: LazyLock<Networks> = LazyLock::new(Networks::default);

/// `crosspose._task.Keywords`.
#[derive(FromPyObject)]
struct Keywords {
    /// A JSON object of those that the library declares.
    declared: String,
    vectors: Option<PathBuf>,
    weights: Vec<PathBuf>,
    face_detector: Option<PathBuf>,
    face_network: Option<PathBuf>,
    skip_broken: bool,
}

#[pyclass(frozen, module = "crosspose._native")]
pub struct Task {
    keywords: Keywords,
    cancelled: AtomicBool,
    warnings: Mutex<Vec<String>>,
}

#[pymethods]
impl Task {
    #[new]
    fn new(keywords: Keywords) -> Self {
        Self { keywords, cancelled: false.into(), warnings: Mutex::default() }
    }

    fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Task {
    pub fn warn(&self, warning: &str) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(in_python_spelling(warning));
    }

    /// Runs `work` without the GIL. The call may have the options of `D`, and those about reading samples.
    pub fn run<D: Declared, T: Send>(
        &self,
        py: Python<'_>,
        samples: &[&Samples<'_>],
        work: impl FnOnce(&Options, &[Input<'_>], &Job<'_>) -> crosspose::Result<T> + Send,
    ) -> Result<T> {
        let Keywords { declared, vectors, weights, face_detector, face_network, skip_broken } = &self.keywords;
        let views = samples.iter().map(|samples| samples.view()).collect::<Result<Vec<_>>>()?;
        let given: serde_json::Map<_, _> = serde_json::from_str(declared).map_err(invalid)?;
        Ok(detached(py, || {
            let declared =
                if given.is_empty() { Vec::new() } else { [D::declarations(), ReadOptions::declarations()].concat() };
            let options = Options::parse(given, &declared)?;
            let reading = options.read()?;
            let inputs = views.iter().map(|view| view.input(vectors.as_deref(), &reading));
            let progress =
                |_| if self.cancelled.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
            let skip = |error: &crosspose::Error| self.warn(&format!("skipped {error}"));
            let job = Job {
                progress: Progress(&progress),
                skip_broken: skip_broken.then_some(&skip),
                networks: NETWORKS.clone(),
                ..Job::default()
            };
            let weights = Weights {
                paths: weights.clone(),
                face_detector: face_detector.clone(),
                face_network: face_network.clone(),
            };
            work(&options, &inputs.collect::<crosspose::Result<Vec<_>>>()?, &job.with_weights(weights))
        })?)
    }

    /// Runs work that has no samples and no options of its own.
    pub fn watch<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Job<'_>) -> crosspose::Result<T> + Send,
    ) -> Result<T> {
        self.run::<(), _>(py, &[], |_, _, job| work(job))
    }
}
