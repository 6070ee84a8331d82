//! Enrolling into a gallery, and identifying against it.

use std::ops::ControlFlow;
use std::path::Path;

use crosspose_core::{Matcher, Side, Step};
use crosspose_dataset::Split;
use crosspose_gallery::{Added, Design, Entry, Gallery, Progress, Query, shown};
use serde::Serialize;

use crate::error::Result;
use crate::input::Input;
use crate::job::Job;
use crate::model::Model;

/// An enrolled identity and its distance from a probe.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Match {
    /// Its name.
    pub identity: String,
    /// To its nearest template. Smaller is closer.
    pub distance: f32,
}

/// Who or what a probe is.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Answer {
    /// The probe's path as it was written, or its row.
    pub probe: String,
    /// The best match, unless that is beyond the threshold or nobody is enrolled.
    pub identity: Option<String>,
    /// Distinct identities, best first.
    pub matches: Vec<Match>,
}

impl Model {
    /// What a gallery of this model's templates is made for.
    pub fn gallery_design(&self) -> Design {
        let (width, euclidean) = (self.learned.template_width(Side::Gallery), self.learned.distance().is_euclidean());
        Design { model: self.to_bytes(), width, euclidean }
    }
}

/// Adds the input's gallery rows, or all of them if it has no splits, to the gallery at `place`: all or none.
///
/// `model` creates the gallery if there is none, and must otherwise be the gallery's own.
pub fn enroll(place: &Path, model: Option<&Model>, input: &Input, job: &Job<'_>) -> Result<Added> {
    let Some(model) = model else { return Recogniser::open(place)?.enroll(input, job) };
    let (design, gallery) = (model.gallery_design(), Gallery::open_if_present(place)?);
    gallery.as_ref().map_or_else(|| Gallery::admit(place, &design), |gallery| gallery.require_design(&design))?;
    // A new gallery is created only once the input is read, so that bad input leaves nothing behind.
    store(model, input, job, |entries, progress| {
        gallery.map_or_else(|| Gallery::open_or_create(place, &design), Ok)?.add_with(entries, progress)
    })
}

fn store(
    model: &Model,
    input: &Input,
    job: &Job<'_>,
    add: impl FnOnce(&[Entry<'_>], Progress<'_>) -> crosspose_gallery::Result<Added>,
) -> Result<Added> {
    let rows = input.listing.select(Split::Gallery)?;
    rows.iter().try_for_each(|&row| input.listing.identity(row).map(drop))?;
    let batch = model.templates(Side::Gallery, input, &rows, job)?;
    let entry = |(&row, template)| {
        Ok(Entry { identity: input.listing.identity(row)?, source: input.listing.name(row).into(), template })
    };
    let entries = batch.rows.iter().zip(batch.features.rows().iter()).map(entry).collect::<Result<Vec<_>>>()?;
    Ok(add(&entries, &|done, total| (job.progress.0)(Step { stage: "storing templates", done, total }))?)
}

/// A gallery with its model, ready to identify.
#[derive(Debug)]
pub struct Recogniser {
    /// The templates.
    pub gallery: Gallery,
    /// The model that the gallery holds.
    pub model: Model,
    /// Search a database's HNSW index, which may miss some matches. It starts false.
    pub approximate: bool,
}

impl Recogniser {
    /// Opens a gallery file, or a `postgres://` URL.
    pub fn open(place: &Path) -> Result<Self> {
        let gallery = Gallery::open(place)?;
        let model = Model::from_bytes(&gallery.design().model, Path::new(&shown(place)))?;
        Ok(Self { gallery, model, approximate: false })
    }

    /// As [`enroll`] does, with the gallery's own model.
    pub fn enroll(&mut self, input: &Input, job: &Job<'_>) -> Result<Added> {
        store(&self.model, input, job, |entries, progress| self.gallery.add_with(entries, progress))
    }

    /// The `top` nearest identities for each of the input's probe rows, or for all of them if it has no splits.
    pub fn identify(&self, input: &Input, top: usize, job: &Job<'_>) -> Result<Vec<Answer>> {
        crosspose_core::require_at_least("--top", top, 1)?;
        let probes = self.model.templates(Side::Probe, input, &input.listing.select(Split::Probe)?, job)?;
        let progress = |done, total| -> ControlFlow<()> { (job.progress.0)(Step { stage: "searching", done, total }) };
        let query = Query::new(self.model.matcher().distance(), probes.features.rows(), top);
        let snapshot = self.gallery.snapshot()?;
        let found = snapshot.search(&Query { approximate: self.approximate, progress: &progress, ..query })?;

        let threshold = self.model.decision().threshold(snapshot.len());
        let answer = |(&row, nearest): (&usize, Vec<(String, f32)>)| {
            let matches: Vec<Match> =
                nearest.into_iter().map(|(identity, distance)| Match { identity, distance }).collect();
            let accepted = matches.first().filter(|best| threshold.is_none_or(|limit| best.distance <= limit));
            Answer { probe: input.listing.name(row), identity: accepted.map(|best| best.identity.clone()), matches }
        };
        Ok(probes.rows.iter().zip(found).map(answer).collect())
    }
}
