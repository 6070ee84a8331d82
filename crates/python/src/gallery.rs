//! A stored gallery.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crosspose::gallery::{Added, Counts, shown};
use crosspose::{Answer, Recogniser};
use crosspose_cli::options::Deciding;
use pyo3::prelude::*;

use crate::error::Result;
use crate::model::Model;
use crate::samples::Samples;
use crate::task::Task;
use crate::threads::detached;

type Answered = (String, Option<String>, Vec<(String, f32)>);

#[pyclass(frozen, module = "crosspose._native")]
pub struct Gallery {
    /// Taken only when it is dropped.
    recogniser: Option<Mutex<Recogniser>>,
    process: u32,
    /// Without a password.
    #[pyo3(get)]
    place: String,
}

impl Gallery {
    /// Only without the GIL, which the holder may be waiting for.
    fn lock(&self) -> MutexGuard<'_, Recogniser> {
        self.recogniser.as_ref().expect("it has not been dropped").lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Recogniser) -> crosspose::Result<T> + Send,
    ) -> Result<T> {
        Ok(detached(py, || work(&mut self.lock()))?)
    }
}

impl Drop for Gallery {
    /// A fork must not close what is still its parent's connection.
    fn drop(&mut self) {
        if self.process != std::process::id() {
            std::mem::forget(self.recogniser.take());
        }
    }
}

#[pymethods]
impl Gallery {
    #[new]
    fn new(py: Python<'_>, place: PathBuf, model: Option<&Model>) -> Result<Self> {
        let open = || match model {
            Some(Model(model)) => {
                let gallery = crosspose::gallery::Gallery::open_or_create(&place, &model.gallery_design())?;
                Ok(Recogniser { gallery, model: model.clone(), approximate: false })
            }
            None => Recogniser::open(&place),
        };
        Ok(Self { recogniser: Some(detached(py, open)?.into()), process: std::process::id(), place: shown(&place) })
    }

    fn model(&self, py: Python<'_>) -> Result<Model> {
        self.with(py, |own| Ok(Model(own.model.clone())))
    }

    fn enroll(&self, py: Python<'_>, task: &Task, samples: Samples<'_>) -> Result<(usize, usize)> {
        let Added { templates, duplicates } =
            task.run(py, [&samples], |(), inputs, job| self.lock().enroll(&inputs[0], job))?;
        Ok((templates, duplicates))
    }

    fn identify(
        &self,
        py: Python<'_>,
        task: &Task,
        samples: Samples<'_>,
        top: i64,
        approximate: bool,
    ) -> Result<Vec<Answered>> {
        let answers = task.run(py, [&samples], |options: Deciding, inputs, job| {
            let mut own = self.lock();
            let stored = own.model.decision().clone();
            options.apply(own.model.decision_mut())?;
            own.approximate = approximate;
            let answers = own.identify(&inputs[0], top.try_into().unwrap_or(0), job);
            *own.model.decision_mut() = stored;
            answers
        })?;
        let plain = |Answer { probe, identity, matches }| {
            (probe, identity, matches.into_iter().map(|found| (found.identity, found.distance)).collect())
        };
        Ok(answers.into_iter().map(plain).collect())
    }

    fn remove(&self, py: Python<'_>, identities: Vec<String>) -> Result<usize> {
        self.with(py, |own| Ok(own.gallery.remove(&identities)?))
    }

    fn identities(&self, py: Python<'_>) -> Result<Vec<(String, usize)>> {
        self.with(py, |own| Ok(own.gallery.snapshot()?.identities()?))
    }

    fn __len__(&self, py: Python<'_>) -> Result<usize> {
        self.with(py, |own| Ok(own.gallery.snapshot()?.len()))
    }

    fn check(&self, py: Python<'_>) -> Result<(usize, usize)> {
        let Counts { identities, templates } = self.with(py, |own| Ok(own.gallery.snapshot()?.check()?))?;
        Ok((identities, templates))
    }

    fn copy_to(&self, py: Python<'_>, place: PathBuf) -> Result<(usize, usize)> {
        self.with(py, |own| own.copy_to(&place).map(|added| (added.templates, added.duplicates)))
    }

    fn export(&self, py: Python<'_>, file: PathBuf) -> Result<usize> {
        self.with(py, |own| own.export(&file))
    }
}
