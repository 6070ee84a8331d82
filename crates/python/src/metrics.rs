//! Evaluation. Results leave as the JSON that the command line prints.

use crosspose::eval::{Label, Roc, Summary, assess};
use crosspose::evaluate::Plan;
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use serde_json::json;

use crate::arrays::rows;
use crate::error::{Result, invalid};
use crate::samples::Samples;
use crate::task::Task;
use crate::threads::detached;

#[pyfunction]
pub fn evaluate(py: Python<'_>, task: &Task, samples: Samples<'_>, methods: Vec<String>) -> Result<String> {
    let methods = methods.iter().map(|name| name.parse().map_err(invalid)).collect::<Result<Vec<_>>>()?;
    task.run::<Plan, _>(py, &[&samples], |options, inputs, job| {
        Ok(json!(Plan::configure(&methods, options)?.evaluate(&inputs[0], job)?).to_string())
    })
}

/// `distances` has a row for each of `probes`, and a column for each of `gallery`.
#[pyfunction]
pub fn identification(
    py: Python<'_>,
    distances: PyReadonlyArray2<'_, f32>,
    probes: Vec<usize>,
    gallery: Vec<usize>,
) -> Result<String> {
    let distances = rows(&distances)?;
    let [probes, gallery] =
        [probes, gallery].map(|own| own.into_iter().map(|identity| Label { identity, pose: None }).collect::<Vec<_>>());
    detached(py, || {
        let trial = assess(&gallery, &probes, |range| crosspose::Result::Ok(distances.slice(range).values().into()))?;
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
