//! Learning: parameters in, a model and a report out.

use std::fmt::Display;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::matcher::Matcher;
use crate::training::TrainingSet;

/// A method's parameters. Fitting is the only way to get its model.
pub trait Fit {
    /// What the method learns.
    type Model: Matcher;

    /// Learns from `data`, telling `progress` of each step.
    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Self::Model>>;

    /// Learns from `data`.
    fn fit(&self, data: &TrainingSet<'_>) -> Result<Fitted<Self::Model>> {
        self.fit_with(data, Progress::SILENT)
    }
}

/// A model with the choices that made it.
#[derive(Debug, Clone)]
pub struct Fitted<M> {
    /// The model.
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

/// What a method chose while fitting.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Settings and findings, for people to read.
    pub settings: Vec<Setting>,
    /// An iterative method's objective at its start and after each iteration.
    pub objective: Vec<f64>,
}

/// One line of a [`Report`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// What was chosen.
    pub name: String,
    /// The choice.
    pub value: String,
}

impl Report {
    /// Adds a line.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        self.settings.push(Setting { name: name.into(), value: value.to_string() });
        self
    }

    /// The value of the line called `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|setting| setting.name == name).map(|setting| setting.value.as_str())
    }
}

/// How far a stage of work has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step {
    /// What is being done.
    pub stage: &'static str,
    /// Units finished.
    pub done: usize,
    /// Units in all; 0 if that is not known.
    pub total: usize,
}

/// Where steps are reported. The callback cancels the work by returning [`ControlFlow::Break`].
#[derive(Clone, Copy)]
pub struct Progress<'a>(pub &'a (dyn Fn(Step) -> ControlFlow<()> + Sync));

impl Progress<'_> {
    /// Reports to nobody.
    pub const SILENT: Progress<'static> = Progress(&|_| ControlFlow::Continue(()));

    /// Reports a step, and fails with [`Error::Cancelled`] if asked to stop.
    pub fn step(self, stage: &'static str, done: usize, total: usize) -> Result<()> {
        if (self.0)(Step { stage, done, total }).is_break() { Err(Error::Cancelled) } else { Ok(()) }
    }
}
