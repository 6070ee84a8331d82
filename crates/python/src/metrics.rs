//! Evaluation. Results leave as the JSON that the command line prints.

use std::path::PathBuf;

use crosspose::dataset::Pair;
use crosspose::eval::{Cameras, Label, Roc, Summary, assess_with_cameras};
use crosspose::evaluate::{Files, Plan};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use serde_json::json;

use crate::arrays::rows;
use crate::error::{Result, invalid};
use crate::samples::Samples;
use crate::task::Task;
use crate::threads::detached;

/// `crosspose._evaluation.Request`.
#[derive(FromPyObject)]
pub struct Request {
    /// None for all that the input allows.
    methods: Option<Vec<String>>,
    /// Each pair's two samples, whether they are the same, and its fold.
    pairs: Option<Vec<(usize, usize, bool, usize)>>,
    pairs_file: Option<PathBuf>,
    reports: Vec<PathBuf>,
    scores: Option<PathBuf>,
    imported_scores: Vec<PathBuf>,
}

#[pyfunction]
pub fn evaluate(py: Python<'_>, task: &Task, samples: Option<Samples<'_>>, request: Request) -> Result<String> {
    let Request { methods, pairs, pairs_file, reports, scores, imported_scores } = request;
    let parse = |names: Vec<String>| names.iter().map(|name| name.parse().map_err(invalid)).collect::<Result<Vec<_>>>();
    let methods = methods.map(parse).transpose()?;
    let pairs = pairs.map(|pairs| pairs.into_iter().map(|(a, b, same, fold)| Pair { a, b, same, fold }).collect());
    task.run::<Plan, _>(py, samples.as_ref().as_slice(), |options, inputs, job| {
        let plan = match methods {
            Some(methods) => Plan::configure(&methods, options)?,
            None => Plan::for_all_methods(options)?,
        };
        let files = Files { pairs: pairs_file, imported_scores, reports, reading: options.read()?, ..Files::default() };
        let evaluation = Plan { pairs, scores, ..plan }.evaluate_with_files(inputs.first(), &files, job)?;
        Ok(json!(evaluation).to_string())
    })
}

/// `distances` has a row for each of `probes`, and a column for each of `gallery`. `cameras` are those of
/// the probes and then of the gallery.
#[pyfunction]
pub fn identification(
    py: Python<'_>,
    distances: PyReadonlyArray2<'_, f32>,
    probes: Vec<usize>,
    gallery: Vec<usize>,
    cameras: Option<[Vec<Option<usize>>; 2]>,
) -> Result<String> {
    let distances = rows(&distances)?;
    let [probes, gallery] =
        [probes, gallery].map(|own| own.into_iter().map(|identity| Label { identity, pose: None }).collect::<Vec<_>>());
    let cameras = cameras.map(|[probes, gallery]| Cameras { gallery, probes });
    detached(py, || {
        let trial = assess_with_cameras(&gallery, &probes, cameras.as_ref(), |range| {
            crosspose::Result::Ok(distances.slice(range).values().into())
        })?;
        Ok(with_roc(Summary::new("", &[trial], &[])))
    })
}

#[pyfunction]
pub fn verification(
    py: Python<'_>,
    genuine: PyReadonlyArray1<'_, f32>,
    impostor: PyReadonlyArray1<'_, f32>,
) -> Result<String> {
    let (genuine, impostor) = (genuine.as_slice().map_err(invalid)?, impostor.as_slice().map_err(invalid)?);
    detached(py, || {
        for (name, distances) in [("genuine", genuine), ("impostor", impostor)] {
            if let Some(index) = distances.iter().position(|distance| !distance.is_finite()) {
                return Err(invalid(format!("{name} distance {index} is not a finite number")));
            }
        }
        let curve =
            Roc::new(genuine, impostor).ok_or_else(|| invalid("there must be genuine and impostor distances"))?;
        Ok(with_roc(Summary::of_verification("", &[&curve])))
    })
}

fn with_roc(summary: Summary) -> String {
    let mut object = json!(summary);
    object["roc"] = json!(summary.roc);
    object.to_string()
}
