//! Learning: parameters in, a model and a report out.

use std::ops::ControlFlow;

use crate::error::{Error, Result};
use crate::matcher::Matcher;
use crate::report::Report;
use crate::training::TrainingSet;

/// A method's parameters. Fitting is the only way to get its model.
pub trait Fit {
    /// What the method learns.
    type Model: Matcher;

    /// Validates the parameters, as far as that is possible with no data.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// Calls [`Self::check`] and learns from `data`, telling `progress` of each step.
    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Self::Model>>;

    /// Learns from `data`.
    fn fit(&self, data: &TrainingSet<'_>) -> Result<Fitted<Self::Model>> {
        self.fit_with(data, Progress::SILENT)
    }
}

/// A model with the choices that made it.
#[derive(Debug, Clone)]
pub struct Fitted<M> {
    /// The learned model, which encodes and compares samples.
    pub model: M,
    /// What the method chose.
    pub report: Report,
}

impl<M> Fitted<M> {
    /// Changes the model's type, and keeps the report.
    pub fn map<N>(self, change: impl FnOnce(M) -> N) -> Fitted<N> {
        Fitted { model: change(self.model), report: self.report }
    }
}

/// How far a stage of work has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step {
    /// The name of the stage, for showing to a user.
    pub stage: &'static str,
    /// The units of work that are finished.
    pub done: usize,
    /// The units of work in the whole stage; 0 if that is not known.
    pub total: usize,
}

/// Where steps are reported. The callback cancels the work by returning [`ControlFlow::Break`].
#[derive(Clone, Copy)]
pub struct Progress<'a>(pub &'a (dyn Fn(Step) -> ControlFlow<()> + Sync));

impl Progress<'_> {
    /// A callback that ignores every step and never cancels.
    pub const SILENT: Progress<'static> = Progress(&|_| ControlFlow::Continue(()));

    /// Reports a step, and fails with [`Error::Cancelled`] if asked to stop.
    pub fn step(self, stage: &'static str, done: usize, total: usize) -> Result<()> {
        let Self(callback) = self;
        match callback(Step { stage, done, total }) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::Cancelled),
        }
    }
}
