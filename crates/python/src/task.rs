//! One call: its options, its job, and what it has to tell the caller.

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};

use clap::{Args, Command, FromArgMatches};
use crosspose::core::Progress;
use crosspose::{Input, Job, Networks};
use crosspose_cli::options::Source;
use pyo3::prelude::*;

use crate::error::{Result, invalid};
use crate::samples::Samples;
use crate::threads::detached;

/// Shared by all calls, so that a loop over camera frames loads its network once.
static NETWORKS: LazyLock<Networks> = LazyLock::new(Networks::default);

#[pyclass(frozen, module = "crosspose._native")]
pub struct Task {
    /// The call's keywords, as the command line would have them.
    options: Vec<OsString>,
    /// Those too that are off or None, which must still be spelt right.
    named: Vec<String>,
    cancelled: AtomicBool,
    warnings: Mutex<Vec<String>>,
}

#[pymethods]
impl Task {
    #[new]
    fn new(options: Vec<OsString>, named: Vec<String>) -> Self {
        Self { options, named, cancelled: false.into(), warnings: Mutex::default() }
    }

    fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Task {
    pub fn warn(&self, warning: String) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }

    /// Runs `work` without the GIL. It is given those options that are not about reading samples, as `O`.
    pub fn run<O: Args, T: Send, const N: usize>(
        &self,
        py: Python<'_>,
        samples: [&Samples<'_>; N],
        work: impl FnOnce(O, &[Input<'_>], &Job<'_>) -> crosspose::Result<T> + Send,
    ) -> Result<T> {
        let views = samples.iter().map(|samples| samples.view()).collect::<crosspose::Result<Vec<_>>>()?;
        Ok(detached(py, || {
            let (source, own) = self.parse().map_err(|error| invalid(without_usage(&error)))?;
            let pictures: Vec<_> = views.iter().map(|view| |row| view.picture(row)).collect();
            let inputs = views.iter().zip(&pictures).map(|(view, picture)| view.input(&source, picture));
            let progress =
                |_| if self.cancelled.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
            let skip = |error: &crosspose::Error| self.warn(format!("skipped {error}"));
            let job = Job {
                progress: Progress(&progress),
                weights: source.weights.clone(),
                skip_broken: source.skip_broken.then_some(&skip),
                networks: NETWORKS.clone(),
            };
            work(own, &inputs.collect::<crosspose::Result<Vec<_>>>()?, &job)
        })?)
    }

    fn parse<O: Args>(&self) -> std::result::Result<(Source, O), clap::Error> {
        let command = Source::augment_args(O::augment_args(Command::new("crosspose")));
        let is_known = |flag: &&String| command.get_arguments().any(|own| own.get_long() == flag.strip_prefix("--"));
        let unknown = self.named.iter().filter(|flag| !is_known(flag)).map(OsString::from);
        let words: Vec<OsString> = unknown.chain(self.options.iter().cloned()).collect();
        let matches = command.no_binary_name(true).disable_help_flag(true).try_get_matches_from(words)?;
        Ok((Source::from_arg_matches(&matches)?, O::from_arg_matches(&matches)?))
    }
}

/// The cause and any tip, which are all that a Python caller can use.
fn without_usage(error: &clap::Error) -> String {
    let message = error.to_string();
    let lines = message.trim_start_matches("error: ").lines().take_while(|line| !line.starts_with("Usage"));
    lines.map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("; ")
}
