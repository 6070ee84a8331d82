//! Enrolling into a gallery, and identifying against it.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::path::Path;

use crosspose_core::{Rows, Side};
use crosspose_dataset::Split;
use crosspose_gallery::{Added, Entry, Gallery};
use crosspose_search::Search;
use serde::Serialize;

use crate::error::{Error, Result};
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

/// Adds the input's gallery rows, or all of them if it has no splits, to the gallery in `file`: all or none.
///
/// `model` creates the gallery if there is none, and must otherwise be the gallery's own.
pub fn enroll(file: &Path, model: Option<&Model>, input: &Input, job: &Job<'_>) -> Result<Added> {
    let rows = input.listing.select(Split::Gallery)?;
    rows.iter().try_for_each(|&row| input.listing.identity(row).map(drop))?;
    let (stored, mut gallery);
    let model = match model {
        Some(model) if !file.exists() => {
            crate::output::Output::new(file, &[])?;
            gallery = None;
            model
        }
        given => {
            let opened = Gallery::open(file)?;
            stored = Model::from_bytes(opened.model(), file)?;
            given.map(|model| opened.require_model(&model.to_bytes())).transpose()?;
            gallery = Some(opened);
            &stored
        }
    };
    let batch = model.templates(Side::Gallery, input, &rows, job)?;
    let entry = |(&row, template)| {
        Ok(Entry { identity: input.listing.identity(row)?, source: input.listing.name(row).into(), template })
    };
    let entries = batch.rows.iter().zip(batch.features.rows().iter()).map(entry).collect::<Result<Vec<_>>>()?;
    job.progress.step("storing templates", 0, 0)?;
    // A new gallery is created only now, so that bad input leaves no file behind.
    let create = || Gallery::open_or_create(file, &model.to_bytes(), batch.features.width());
    Ok(gallery.take().map_or_else(create, Ok)?.add(&entries)?)
}

/// A gallery with its model, ready to identify.
#[derive(Debug)]
pub struct Recogniser {
    /// The templates.
    pub gallery: Gallery,
    /// The model that the gallery holds.
    pub model: Model,
}

impl Recogniser {
    /// Opens a gallery.
    pub fn open(file: &Path) -> Result<Self> {
        let gallery = Gallery::open(file)?;
        Ok(Self { model: Model::from_bytes(gallery.model(), file)?, gallery })
    }

    /// The `top` nearest identities for each of the input's probe rows, or for all of them if it has no splits.
    pub fn identify(&self, input: &Input, top: usize, job: &Job<'_>) -> Result<Vec<Answer>> {
        crosspose_core::require_at_least("--top", top, 1)?;
        let probes = self.model.templates(Side::Probe, input, &input.listing.select(Split::Probe)?, job)?;
        let mut search = Search::new(self.model.matcher().distance(), probes.features.rows(), top);
        let (snapshot, mut scanned, mut going) = (self.gallery.snapshot()?, 0, Ok(()));
        snapshot.scan(|keys, templates| {
            if going.is_ok() {
                search.scan(Rows::new(templates, self.gallery.width()), keys);
                scanned += keys.len();
                going = job.progress.step("searching", scanned, snapshot.len());
            }
        })?;
        going?;

        let (threshold, mut names) = (self.model.decision().threshold(snapshot.len()), HashMap::new());
        let mut answers = Vec::new();
        for (&row, nearest) in probes.rows.iter().zip(search.finish()) {
            let mut matches = Vec::new();
            for neighbour in nearest {
                let name = match names.entry(neighbour.identity) {
                    Slot::Occupied(known) => known.into_mut(),
                    Slot::Vacant(slot) => slot.insert(snapshot.name(neighbour.identity).map_err(Error::from)?),
                };
                matches.push(Match { identity: name.clone(), distance: neighbour.distance });
            }
            let accepted = matches.first().filter(|best| threshold.is_none_or(|limit| best.distance <= limit));
            answers.push(Answer {
                probe: input.listing.name(row),
                identity: accepted.map(|best| best.identity.clone()),
                matches,
            });
        }
        Ok(answers)
    }
}
