//! A stored gallery.

use std::path::PathBuf;

use crosspose::gallery::{Added, Counts, redacted};
use crosspose::{Annotation, Answer, IdentifyOptions, ModelSource, Recogniser, Removal, RuleOptions};
use pyo3::prelude::*;
use serde_json::json;

use crate::error::{Result, invalid};
use crate::model::Model;
use crate::samples::Samples;
use crate::task::Task;
use crate::threads::detached;

/// An answer's probe, identity and matches, and then its status, false accept rate, threshold and box.
type Answered =
    ((String, Option<String>, Vec<(String, f32)>), (&'static str, Option<f64>, Option<f32>, Option<[i64; 4]>));

#[pyclass(frozen, module = "crosspose._native")]
pub struct Gallery(Recogniser);

fn counts(Added { samples, duplicates }: Added) -> (usize, usize) {
    (samples, duplicates)
}

fn answered(Answer { probe, identity, matches, status, far, threshold, bounds, .. }: Answer) -> Answered {
    let matches = matches.into_iter().map(|found| (found.identity, found.distance)).collect();
    ((probe, identity, matches), (status.name(), far, threshold, bounds))
}

#[pymethods]
impl Gallery {
    #[new]
    fn new(
        py: Python<'_>,
        task: &Task,
        location: PathBuf,
        model: Option<&Model>,
        subjects: (bool, bool),
        width: Option<usize>,
    ) -> Result<Self> {
        let (faces, objects) = subjects;
        let source = ModelSource::choose(model.map(|model| model.0.as_ref()), faces, objects)?;
        let open = |job: &crosspose::Job<'_>| match (source, width) {
            (ModelSource::Default, None) => Ok(Recogniser::open(&location)?.with_networks(job)),
            _ => Recogniser::open_or_create(&location, source, width, job),
        };
        Ok(Self(task.watch(py, open)?))
    }

    /// Without a password.
    #[getter]
    fn location(&self) -> String {
        redacted(self.0.gallery().location())
    }

    fn model(&self, py: Python<'_>) -> Result<Model> {
        Ok(Model(detached(py, || self.0.model())?))
    }

    fn info(&self, py: Python<'_>) -> Result<String> {
        Ok(detached(py, || self.0.facts())?.to_json().to_string())
    }

    fn enroll(&self, py: Python<'_>, task: &Task, samples: Samples<'_>, strangers: bool) -> Result<(usize, usize)> {
        let added = task.run::<(), _>(py, &[&samples], |_, inputs, job| {
            if strangers { self.0.enroll_strangers(&inputs[0], job) } else { Ok(self.0.enroll(&inputs[0], job)?.added) }
        });
        added.map(counts)
    }

    fn identify(
        &self,
        py: Python<'_>,
        task: &Task,
        samples: Samples<'_>,
        top: i64,
        approximate: bool,
        draw: Option<PathBuf>,
    ) -> Result<Vec<Answered>> {
        task.run::<RuleOptions, _>(py, &[&samples], |options, inputs, job| {
            let options = IdentifyOptions {
                top: top.try_into().unwrap_or(0),
                rule: RuleOptions::configure(options)?,
                approximate,
            };
            let answers = self.0.identify_all(&inputs[0], &options, job)?;
            if let Some(folder) = &draw {
                crosspose::draw(&inputs[0], &answers.iter().map(Annotation::from).collect::<Vec<_>>(), folder, job)?;
            }
            Ok(answers.into_iter().map(answered).collect())
        })
    }

    fn learn(&self, py: Python<'_>, task: &Task, further: Option<Samples<'_>>) -> Result<String> {
        let samples: Vec<_> = further.iter().collect();
        task.run::<(), _>(py, &samples, |_, inputs, job| Ok(json!(self.0.learn(inputs.first(), job)?).to_string()))
    }

    fn remove(&self, py: Python<'_>, task: &Task, identities: Vec<String>, samples: Vec<u64>) -> Result<usize> {
        let removal = task.watch(py, |job| self.0.remove(&identities, &samples, job.progress))?;
        if removal.needs_learning {
            task.warn(&format!("{}; call learn()", Removal::IN_LAYER));
        }
        Ok(removal.samples)
    }

    fn rename(&self, py: Python<'_>, task: &Task, old: &str, new: &str) -> Result<(usize, usize)> {
        task.watch(py, |job| self.0.rename(old, new, job.progress)).map(counts)
    }

    fn relabel(&self, py: Python<'_>, task: &Task, sample: u64, identity: &str) -> Result<(usize, usize)> {
        task.watch(py, |job| self.0.relabel(sample, identity, job.progress)).map(counts)
    }

    fn audit(&self, py: Python<'_>, task: &Task) -> Result<String> {
        serde_json::to_string(&task.watch(py, |job| self.0.audit(job.progress))?).map_err(invalid)
    }

    fn set_rule(&self, py: Python<'_>, task: &Task) -> Result<()> {
        let stored = task.run::<RuleOptions, _>(py, &[], |options, _, job| {
            RuleOptions::configure(options)?.map(|rule| self.0.set_rule(rule, job.progress)).transpose()
        })?;
        stored.ok_or_else(|| invalid("give far=, threshold= or closed_set=True"))
    }

    fn identities(&self, py: Python<'_>) -> Result<Vec<(String, usize)>> {
        Ok(detached(py, || self.0.identities())?.into_iter().collect())
    }

    fn samples(&self, py: Python<'_>) -> Result<String> {
        let mut samples = Vec::new();
        detached(py, || {
            self.0.for_each_sample(|sample| {
                samples.push(sample);
                crosspose::Result::Ok(())
            })
        })?;
        serde_json::to_string(&samples).map_err(invalid)
    }

    fn __len__(&self, py: Python<'_>) -> Result<usize> {
        Ok(detached(py, || self.0.gallery().snapshot().map(|snapshot| snapshot.counts().samples))?)
    }

    fn check(&self, py: Python<'_>) -> Result<(usize, usize)> {
        let Counts { identities, samples, .. } = detached(py, || self.0.gallery().snapshot()?.check())?;
        Ok((identities, samples))
    }

    fn copy_to(&self, py: Python<'_>, task: &Task, location: PathBuf) -> Result<(usize, usize)> {
        task.watch(py, |job| self.0.copy_to(&location, job.progress)).map(counts)
    }

    fn export(&self, py: Python<'_>, file: PathBuf) -> Result<usize> {
        Ok(detached(py, || self.0.export(&file))?)
    }
}
