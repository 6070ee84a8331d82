//! Adding samples to a gallery.

use std::path::Path;

use crosspose_core::{Matcher, Progress, Side};
use crosspose_dataset::{Split, canonical_name};
use crosspose_gallery::{Added, Counts, Gallery, Problem, Sample};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::change::Change;
use super::{Recogniser, at_gallery};
use crate::error::{Error, Result};
use crate::extraction::{Batch, Purpose, nothing_read};
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;
use crate::model::Model;
use crate::model_source::ModelSource;

/// Shorter vectors can be equal by chance, so only from this length is an equal one taken for the same sample.
const MIN_TELLING_FEATURES: usize = 32;
/// Templates of one or two values can be equal although their features are not.
const MIN_TELLING_TEMPLATE: usize = 3;
/// Every probe is compared with every known stranger, so their number is bounded.
const MAX_STRANGERS: usize = 10_000;
/// Learning is advised from this many identities, and from twice as many samples beyond their first ones.
const IDENTITIES_WORTH_LEARNING: usize = 8;

/// What an enrolment did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Enrolment {
    /// The samples that are new, and those that their identity already had.
    pub added: Added,
    /// Whether the gallery now has enough samples that [`Recogniser::learn`] is likely to improve it.
    pub is_worth_learning: bool,
}

/// Adds the input's gallery rows, or all of them if it has no splits, to the gallery at `location`: all or none.
///
/// `model` creates the gallery if there is none, and must otherwise suit it.
pub fn enroll<'a>(
    location: &Path,
    model: impl Into<ModelSource<'a>>,
    input: &Input,
    job: &Job<'_>,
) -> Result<Enrolment> {
    enroll_from(location, model.into(), input, &mut std::iter::empty(), job)
}

/// Like [`enroll`], for samples that are too many to hold at once. Two parts are in memory at a time, and all of them are
/// added or none.
///
/// Each part is checked as a further enrolment would be. Parts after the first are read while other writers wait, and if
/// one of those fails, a gallery that was created stays, empty.
pub fn enroll_parts<'a, 'b>(
    location: &Path,
    model: impl Into<ModelSource<'a>>,
    mut parts: impl Iterator<Item = Result<Input<'b>>>,
    job: &Job<'_>,
) -> Result<Enrolment> {
    let Some(first) = parts.next() else { return Ok(Enrolment::default()) };
    enroll_from(location, model.into(), &first?, &mut parts, job)
}

/// The parts of an input after its first.
type LaterParts<'a, 'b> = &'a mut dyn Iterator<Item = Result<Input<'b>>>;

fn enroll_from(
    location: &Path,
    source: ModelSource<'_>,
    input: &Input,
    later: LaterParts<'_, '_>,
    job: &Job<'_>,
) -> Result<Enrolment> {
    let open = |gallery| {
        let recogniser = Recogniser::new(gallery)?.with_networks(job);
        recogniser.require_source(source).map(|()| recogniser)
    };
    if let Some(gallery) = Gallery::open_if_present(location)? {
        return open(gallery)?.enroll_from(input, later, job);
    }
    let model = source.model(input.vector_width(), job).map_err(|error| at_gallery(error, location))?;
    let schema = model.gallery_schema();
    Gallery::check_creatable(location, &schema)?;
    // The gallery is created only once the input is read, so that bad input leaves nothing behind.
    let subjects = Subjects::of_identities(&model, input, job)?;
    open(Gallery::open_or_create(location, &schema, &[])?)?.store(&model, &subjects, later, job)
}

impl Recogniser {
    /// Adds the input's gallery rows, or all of them if it has no splits: all or none.
    pub fn enroll(&self, input: &Input, job: &Job<'_>) -> Result<Enrolment> {
        self.enroll_from(input, &mut std::iter::empty(), job)
    }

    fn enroll_from(&self, input: &Input, later: LaterParts<'_, '_>, job: &Job<'_>) -> Result<Enrolment> {
        let model = self.model()?;
        let job = &self.with_own_networks(job);
        self.store(&model, &Subjects::of_identities(&model, input, job)?, later, job)
    }

    /// Adds every subject of the input's gallery rows as a known stranger. It needs no identities.
    ///
    /// Known strangers show how well strangers score, so they are best taken as the probes will be. A probe that is
    /// much nearer to one of them than to any enrolled identity is unknown.
    pub fn enroll_strangers(&self, input: &Input, job: &Job<'_>) -> Result<Added> {
        let model = self.model()?;
        let job = &self.with_own_networks(job);
        let rows = input.listing.select(Split::Gallery)?;
        if rows.len() > MAX_STRANGERS {
            return Err(Error::TooManyStrangers { limit: MAX_STRANGERS });
        }
        let batch = model.read(input, &rows, Purpose::Identification, job)?;
        let subjects = Subjects { input, batch, refused: Vec::new(), are_strangers: true };
        Ok(self.store(&model, &subjects, &mut std::iter::empty(), job)?.added)
    }

    /// `reader` is the model that the subjects were read for.
    fn store(
        &self,
        reader: &Model,
        first: &Subjects<'_>,
        later: LaterParts<'_, '_>,
        job: &Job<'_>,
    ) -> Result<Enrolment> {
        self.change(job.progress, |change| {
            if !change.model.features().reads_as(reader.features()) {
                return Err(self.problem(Problem::Replaced));
            }
            let part_size = first.batch.rows.len();
            let mut read = first.batch.rows.len() + first.batch.faceless.len();
            let total = part_size * (1 + later.size_hint().0);
            let mut added = first.add_all([0, total], change, job)?;
            for (part, input) in (1..).zip(later) {
                let input = input?;
                let subjects = Subjects::of_identities(reader, &input, job)?;
                added += subjects.add_all([part * part_size, total], change, job)?;
                read += subjects.batch.rows.len();
            }
            if read == 0 {
                return Err(nothing_read(first.input));
            }
            let counts = change.writer.snapshot().counts();
            if counts.strangers > MAX_STRANGERS {
                return Err(Error::TooManyStrangers { limit: MAX_STRANGERS });
            }
            Ok(Enrolment { added, is_worth_learning: added.samples > 0 && change.is_worth_learning(counts) })
        })
    }
}

impl Change<'_> {
    /// A face network gains little from its own gallery, and a model that the user trained is the user's choice.
    fn is_worth_learning(&self, counts: Counts) -> bool {
        let has_enough = counts.identities >= IDENTITIES_WORTH_LEARNING
            && counts.samples >= counts.identities + 2 * IDENTITIES_WORTH_LEARNING;
        has_enough
            && match self.state.layer {
                Some(layer) => 2 * counts.samples >= 3 * layer.samples,
                None => self.model.method == Method::Cosine && !self.model.features().finds_faces(),
            }
    }
}

/// Subjects that were read to be enrolled.
struct Subjects<'a> {
    input: &'a Input<'a>,
    batch: Batch<'a>,
    /// Those that were skipped after reading, in rising order.
    refused: Vec<usize>,
    are_strangers: bool,
}

impl<'a> Subjects<'a> {
    fn of_identities(model: &Model, input: &'a Input, job: &Job<'_>) -> Result<Self> {
        let rows = input.listing.select(Split::Gallery)?;
        rows.iter().try_for_each(|&row| input.listing.identity(row).map(drop))?;
        let batch = model.read(input, &rows, Purpose::Enrolment, job)?;
        let mut subjects = Self { input, batch, refused: Vec::new(), are_strangers: false };
        if model.features().width() >= MIN_TELLING_FEATURES {
            subjects.refuse_second_names(job)?;
        }
        Ok(subjects)
    }

    /// Refuses each subject that an earlier one of another name is equal to.
    fn refuse_second_names(&mut self, job: &Job<'_>) -> Result<()> {
        let features = self.batch.features.rows();
        let digest = |subject: usize| xxh3_64(bytemuck::cast_slice(features.row(subject)));
        let mut digests: Vec<(u64, usize)> =
            (0..features.len()).into_par_iter().map(|subject| (digest(subject), subject)).collect();
        digests.par_sort_unstable();
        for equal in digests.chunk_by(|a, b| a.0 == b.0) {
            let first = equal[0].1;
            for &(_, subject) in &equal[1..] {
                if features.row(subject) == features.row(first) && self.identity(subject) != self.identity(first) {
                    self.refuse(subject, &self.identity(first), job)?;
                    self.refused.push(subject);
                }
            }
        }
        self.refused.sort_unstable();
        Ok(())
    }

    fn identity(&self, subject: usize) -> std::borrow::Cow<'a, str> {
        canonical_name(self.input.listing.records()[self.batch.rows[subject]].identity.as_deref().unwrap_or_default())
    }

    fn refuse(&self, subject: usize, first_name: &str, job: &Job<'_>) -> Result<()> {
        job.skip(
            Error::SecondName { identity: first_name.into() }.at(self.input.listing.place(self.batch.rows[subject])),
        )
    }

    /// Encodes and adds the subjects. Progress counts on from `done` of about `total`.
    fn add_all(&self, [done, total]: [usize; 2], change: &mut Change<'_>, job: &Job<'_>) -> Result<Added> {
        let had_samples = change.writer.snapshot().counts().samples > 0;
        let count = self.batch.rows.len();
        let step = change.model.encoder.rows_per_step();
        let mut added = Added::default();
        for first in (0..count).step_by(step) {
            job.progress.step("storing templates", done + first, total.max(done + count))?;
            added += self.add(first..count.min(first + step), had_samples, change, job)?;
        }
        Ok(added)
    }

    /// Encodes and adds a range of the subjects. `had_samples` says whether the gallery had any before these.
    fn add(
        &self,
        range: std::ops::Range<usize>,
        had_samples: bool,
        change: &mut Change<'_>,
        job: &Job<'_>,
    ) -> Result<Added> {
        let model = &change.model;
        let features = self.batch.features.rows().slice(range.clone());
        let poses: Vec<Option<f64>> =
            range.clone().map(|subject| model.pose(self.input, &self.batch, subject)).collect();
        let templates = model.encoder.templates(Side::Gallery, features, &poses, Progress::SILENT)?;
        let templates = templates.rows();

        let is_telling = features.width() >= MIN_TELLING_FEATURES
            && model.encoder.template_width(Side::Gallery) >= MIN_TELLING_TEMPLATE;
        let copies =
            if had_samples && is_telling { change.writer.snapshot().copies_of(templates)? } else { Vec::new() };
        let mut samples = Vec::with_capacity(range.len());
        for (index, subject) in range.enumerate().filter(|(_, subject)| self.refused.binary_search(subject).is_err()) {
            let identity = self.identity(subject);
            let owners = copies.get(index).map_or(&[][..], Vec::as_slice);
            let is_own = !self.are_strangers && owners.iter().any(|(_, owner)| *owner == identity);
            if let Some((_, owner)) = owners.first().filter(|_| !is_own) {
                self.refuse(subject, owner, job)?;
                continue;
            }
            let observation = self.batch.observation(self.input, subject);
            samples.push(Sample {
                id: 0,
                identity,
                source: self.input.listing.name(self.batch.rows[subject]).into(),
                bounds: observation.bounds,
                pose: poses[index],
                quality: observation.stored_quality().into(),
                features: if model.encoder.keeps_features() { &[] } else { features.row(index) }.into(),
                template: templates.row(index).into(),
            });
        }
        Ok(if self.are_strangers { change.writer.add_strangers(&samples)? } else { change.writer.add(&samples)? })
    }
}
