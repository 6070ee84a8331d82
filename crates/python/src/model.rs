//! Training, and what a model does by itself.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crosspose::core::Side;
use crosspose::{Annotation, FeatureChoice, Method, ModelSource, Output, RuleOptions, Training, Verdict};
use pyo3::prelude::*;
use serde_json::json;

use crate::arrays::{Matrix, from_vectors};
use crate::error::{Result, invalid};
use crate::samples::Samples;
use crate::task::Task;
use crate::threads::detached;

/// A verdict's distance, sameness and threshold, and then its status and false accept rate.
type Verified = ((f32, Option<bool>, Option<f32>), (&'static str, Option<f64>));

#[pyclass(frozen, module = "crosspose._native")]
pub struct Model(pub Arc<crosspose::Model>);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        Ok(Self(detached(py, || crosspose::Model::from_bytes(bytes, Path::new("the pickled model")))?.into()))
    }

    fn __getnewargs__(&self, py: Python<'_>) -> (Vec<u8>,) {
        (detached(py, || self.0.to_bytes()),)
    }

    #[staticmethod]
    fn load(py: Python<'_>, file: PathBuf) -> Result<Self> {
        Ok(Self(detached(py, || crosspose::Model::load(&file))?.into()))
    }

    #[staticmethod]
    fn untrained(py: Python<'_>, task: &Task, faces: bool) -> Result<Self> {
        let source = if faces { ModelSource::Faces } else { ModelSource::Objects };
        Ok(Self(task.watch(py, |job| source.model(None, job))?.into_owned().into()))
    }

    #[staticmethod]
    fn train(py: Python<'_>, task: &Task, samples: Samples<'_>, method: &str, calibrate: bool) -> Result<Self> {
        let method: Method = method.parse().map_err(invalid)?;
        let model = task.run::<Training, _>(py, &[&samples], |options, inputs, job| {
            Training { calibrate, ..Training::configure(&[method], options)? }.train(&inputs[0], job)
        })?;
        if let Some(warning) = model.calibration_warning().filter(|_| calibrate) {
            task.warn(&warning);
        }
        Ok(Self(model.into()))
    }

    fn save(&self, py: Python<'_>, file: PathBuf) -> Result<()> {
        Ok(detached(py, || self.0.save(&file))?)
    }

    fn info(&self) -> String {
        self.0.facts().to_json().to_string()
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
        Ok(from_vectors(
            py,
            task.run::<(), _>(py, &[&samples], |_, inputs, job| embed(&self.0, side, &inputs[0], job))?,
        ))
    }

    fn extract<'py>(&self, py: Python<'py>, task: &Task, samples: Samples<'_>) -> Result<Matrix<'py>> {
        let features =
            task.run::<(), _>(py, &[&samples], |_, inputs, job| self.0.features().extract(&inputs[0], job))?;
        Ok(from_vectors(py, features))
    }

    fn distances<'py>(
        &self,
        py: Python<'py>,
        task: &Task,
        probes: Samples<'_>,
        gallery: Samples<'_>,
    ) -> Result<Matrix<'py>> {
        let distances = task
            .run::<(), _>(py, &[&probes, &gallery], |_, inputs, job| self.0.distances(&inputs[0], &inputs[1], job))?;
        Ok(from_vectors(py, distances))
    }

    fn verify(&self, py: Python<'_>, task: &Task, a: Samples<'_>, b: Samples<'_>) -> Result<Verified> {
        let Verdict { distance, same, threshold, status, far } =
            task.run::<RuleOptions, _>(py, &[&a, &b], |options, inputs, job| {
                self.0.verify(&inputs[0], &inputs[1], RuleOptions::configure(options)?, job)
            })?;
        Ok(((distance, same, threshold), (status.name(), far)))
    }

    fn test(&self, py: Python<'_>, task: &Task, samples: Samples<'_>) -> Result<String> {
        task.run::<(), _>(py, &[&samples], |_, inputs, job| Ok(json!(self.0.test(&inputs[0], job)?).to_string()))
    }
}

#[pyfunction]
pub fn extract<'py>(py: Python<'py>, task: &Task, samples: Samples<'_>, downscale: Option<f64>) -> Result<Matrix<'py>> {
    let features = task.run::<FeatureChoice, _>(py, &[&samples], |options, inputs, job| {
        options.read::<FeatureChoice>()?.extract(&inputs[0], downscale, job)
    })?;
    Ok(from_vectors(py, features))
}

/// Each subject's cluster, as a JSON list.
#[pyfunction]
pub fn cluster(
    py: Python<'_>,
    task: &Task,
    samples: Samples<'_>,
    model: Option<&Model>,
    subjects: (bool, bool),
    threshold: Option<f32>,
    output: Option<PathBuf>,
) -> Result<String> {
    let (faces, objects) = subjects;
    let source = ModelSource::choose(model.map(|model| model.0.as_ref()), faces, objects)?;
    let output = output.map(|file| Output::new(&file, &[])?.if_absent()).transpose()?;
    let memberships = task.run::<(), _>(py, &[&samples], |_, inputs, job| {
        let memberships = source.model(inputs[0].vector_width(), job)?.cluster(&inputs[0], threshold, job)?;
        output.map(|output| crosspose::write_clusters(&inputs[0], &memberships, output)).transpose()?;
        Ok(memberships)
    })?;
    serde_json::to_string(&memberships).map_err(invalid)
}

/// The faces, as a JSON list.
#[pyfunction]
pub fn detect(py: Python<'_>, task: &Task, samples: Samples<'_>, draw: Option<PathBuf>) -> Result<String> {
    let faces = task.run::<(), _>(py, &[&samples], |_, inputs, job| {
        let faces = crosspose::detect(&inputs[0], job)?;
        if let Some(folder) = &draw {
            crosspose::draw(&inputs[0], &faces.iter().map(Annotation::from).collect::<Vec<_>>(), folder, job)?;
        }
        Ok(faces)
    })?;
    serde_json::to_string(&faces).map_err(invalid)
}

/// Each method's name, with the options that it can read.
#[pyfunction]
pub fn options_of() -> Vec<(&'static str, Vec<String>)> {
    Method::ALL.map(|method| (method.name(), method.options().into_iter().map(|option| option.name).collect())).into()
}
