//! Training, and what a model does by itself.

use std::path::{Path, PathBuf};

use crosspose::core::Side;
use crosspose::{Decision, Method, SolverKind, Training};
use crosspose_cli::Facts;
use crosspose_cli::options::{Deciding, Features, Learning};
use pyo3::prelude::*;

use crate::arrays::{Matrix, from_vectors};
use crate::error::{Result, invalid};
use crate::samples::Samples;
use crate::task::Task;
use crate::threads::detached;

#[pyclass(frozen, module = "crosspose._native")]
pub struct Model(pub crosspose::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        Ok(Self(detached(py, || crosspose::Model::from_bytes(bytes, Path::new("the pickled model")))?))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> (Vec<u8>,) {
        (detached(py, || self.0.to_bytes()),)
    }

    #[staticmethod]
    fn load(py: Python<'_>, file: PathBuf) -> Result<Self> {
        Ok(Self(detached(py, || crosspose::Model::load(&file))?))
    }

    #[staticmethod]
    fn train(py: Python<'_>, task: &Task, samples: Samples<'_>, method: &str) -> Result<Self> {
        let method: Method = method.parse().map_err(invalid)?;
        let model = task.run(py, [&samples], |options: Learning, inputs, job| {
            Training { method, ..options.training()? }.train(&inputs[0], job)
        })?;
        if model.decision().lacks_calibration() {
            task.warn(Decision::UNCALIBRATED.into());
        }
        Ok(Self(model))
    }

    fn save(&self, py: Python<'_>, file: PathBuf) -> Result<()> {
        Ok(detached(py, || self.0.save(&file))?)
    }

    fn info(&self) -> String {
        Facts::of(&self.0).into_json().to_string()
    }

    fn embed<'py>(
        &self,
        py: Python<'py>,
        task: &Task,
        samples: Samples<'_>,
        as_probes: bool,
        exact: bool,
    ) -> Result<Matrix<'py>> {
        let side = if as_probes { Side::Probe } else { Side::Gallery };
        let embed = if exact { crosspose::Model::embed } else { crosspose::Model::project };
        Ok(from_vectors(py, task.run(py, [&samples], |(), inputs, job| embed(&self.0, side, &inputs[0], job))?))
    }

    fn extract<'py>(&self, py: Python<'py>, task: &Task, samples: Samples<'_>) -> Result<Matrix<'py>> {
        Ok(from_vectors(py, task.run(py, [&samples], |(), inputs, job| self.0.features().extract(&inputs[0], job))?))
    }

    fn distances<'py>(
        &self,
        py: Python<'py>,
        task: &Task,
        probes: Samples<'_>,
        gallery: Samples<'_>,
    ) -> Result<Matrix<'py>> {
        let found = task.run(py, [&probes, &gallery], |(), inputs, job| self.0.distances(&inputs[0], &inputs[1], job));
        Ok(from_vectors(py, found?))
    }

    fn verify(
        &self,
        py: Python<'_>,
        task: &Task,
        a: Samples<'_>,
        b: Samples<'_>,
    ) -> Result<(f32, Option<bool>, Option<f32>)> {
        task.run(py, [&a, &b], |options: Deciding, inputs, job| {
            let mut decision = self.0.decision().clone();
            options.apply(&mut decision)?;
            let verdict = decision.verdict(self.0.verify(&inputs[0], &inputs[1], job)?.distance);
            Ok((verdict.distance, verdict.same, verdict.threshold))
        })
    }

    fn test(&self, py: Python<'_>, task: &Task, samples: Samples<'_>) -> Result<String> {
        task.run(py, [&samples], |(), inputs, job| Ok(serde_json::json!(self.0.test(&inputs[0], job)?).to_string()))
    }
}

#[pyfunction]
pub fn extract<'py>(py: Python<'py>, task: &Task, samples: Samples<'_>, downscale: Option<f64>) -> Result<Matrix<'py>> {
    let found =
        task.run(py, [&samples], |options: Features, inputs, job| options.choice().extract(&inputs[0], downscale, job));
    Ok(from_vectors(py, found?))
}

/// Each method's name, with the options that it can read.
#[pyfunction]
pub fn options_of() -> Vec<(&'static str, Vec<&'static str>)> {
    let solvers = [SolverKind::Anchored, SolverKind::Whitened, SolverKind::Descent];
    Method::ALL.map(|method| (method.name(), solvers.map(|solver| method.options(Some(solver))).concat())).into()
}
