//! A stored gallery with its model: identifying, enrolling, correcting and learning.

mod audit;
mod change;
mod corrections;
mod enrolment;
mod learning;
mod state;
mod upkeep;
mod validation;

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crosspose_core::{Side, Vectors, require_at_least};
use crosspose_dataset::{Place, Split};
use crosspose_decision::{Evidence, Rule, Status};
use crosspose_features::{Image, Weights};
use crosspose_gallery::{Gallery, Problem, Revision, Schema, Snapshot, redacted};

pub use self::audit::Suspicion;
pub use self::corrections::{Removal, SampleInfo};
pub use self::enrolment::{Enrolment, enroll, enroll_parts};
pub use self::learning::{Learning, LearningOutcome};
use self::state::State;
pub use self::validation::Validation;
use crate::answer::{Answer, whole_pixels};
use crate::error::{Error, Result};
use crate::extraction::{Batch, Purpose};
use crate::identification::{Identifier, IdentifyOptions, Probes, Ranking, gather_evidence, stranger_templates};
use crate::input::{Input, unlabelled};
use crate::job::{Job, Networks};
use crate::model::Model;
use crate::model_source::ModelSource;
use crate::rule::checked;

/// A gallery with its model, ready to identify.
///
/// Any number of threads may share one. It keeps its networks loaded and a file's templates in memory, and each call
/// sees what any process has changed since the last.
///
/// ```no_run
/// use crosspose::{Image, Recogniser};
///
/// let people = Recogniser::open("people.gallery")?;
/// for answer in people.identify(&Image::open("party.jpg")?)? {
///     println!("{:?}: {}", answer.bounds, answer.identity.as_deref().unwrap_or("a stranger"));
/// }
/// # Ok::<(), crosspose::Error>(())
/// ```
pub struct Recogniser {
    gallery: Gallery,
    weights: Weights,
    networks: Networks,
    model: Latest<Arc<Schema>, Model>,
    decisions: Latest<Revision, DecisionContext>,
}

/// What decisions need of one revision of a gallery.
struct DecisionContext {
    rule: Rule,
    evidence: Evidence,
    strangers: Vectors,
}

/// The value that was last derived, and what it was derived from.
struct Latest<K, V>(Mutex<Option<(K, Arc<V>)>>);

impl<K, V> Latest<K, V> {
    /// The kept value if its key `is_current`, or else a new one. No lock is held while that is derived.
    fn get(&self, key: K, is_current: impl Fn(&K, &K) -> bool, derive: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = lock().as_ref().filter(|(kept, _)| is_current(kept, &key)) {
            return Ok(value.clone());
        }
        let value = Arc::new(derive()?);
        *lock() = Some((key, value.clone()));
        Ok(value)
    }
}

impl std::fmt::Debug for Recogniser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recogniser").field("gallery", &self.gallery).finish_non_exhaustive()
    }
}

impl Model {
    /// The schema of a gallery of this model's templates.
    pub fn gallery_schema(&self) -> Schema {
        Schema {
            model: self.to_bytes(),
            fingerprint: self.fingerprint(),
            width: self.matcher().template_width(Side::Gallery),
            euclidean: self.matcher().distance().is_euclidean(),
        }
    }
}

impl Recogniser {
    /// Opens a gallery file, or a `postgres://` URL.
    pub fn open(location: impl AsRef<Path>) -> Result<Self> {
        Self::new(Gallery::open(location.as_ref())?.with_index())
    }

    /// Uses a gallery as it was opened. One without an index streams its file for each search, in little memory.
    pub fn new(gallery: Gallery) -> Result<Self> {
        let Job { weights, networks, .. } = Job::default();
        let recogniser =
            Self { gallery, weights, networks, model: Latest(None.into()), decisions: Latest(None.into()) };
        recogniser.model()?;
        Ok(recogniser)
    }

    /// Opens the gallery at `location`, which must suit `source`, or else creates it. `vector_width` says that it will be
    /// given ready vectors of so many values.
    pub fn open_or_create(
        location: impl AsRef<Path>,
        source: ModelSource<'_>,
        vector_width: Option<usize>,
        job: &Job<'_>,
    ) -> Result<Self> {
        let location = location.as_ref();
        let gallery = match Gallery::open_if_present(location)? {
            Some(gallery) => gallery,
            None => {
                let model = source.model(vector_width, job).map_err(|error| at_gallery(error, location))?;
                Gallery::open_or_create(location, &model.gallery_schema(), &[])?
            }
        };
        let recogniser = Self::new(gallery.with_index())?.with_networks(job);
        recogniser.require_source(source).map(|()| recogniser)
    }

    /// Takes its files of weights from `job`, and shares that job's loaded networks.
    #[must_use]
    pub fn with_networks(self, job: &Job<'_>) -> Self {
        Self { weights: job.weights.clone(), networks: job.networks.clone(), ..self }
    }

    /// The store of its samples.
    pub fn gallery(&self) -> &Gallery {
        &self.gallery
    }

    /// The model that the gallery holds now.
    pub fn model(&self) -> Result<Arc<Model>> {
        self.model_of(&self.gallery.snapshot()?)
    }

    /// An answer for each subject in an image: for each face if the model finds faces, and otherwise for the whole image.
    pub fn identify(&self, image: &Image) -> Result<Vec<Answer>> {
        self.identify_with(image, &IdentifyOptions::default())
    }

    /// Does as [`Self::identify`], with options for this call.
    pub fn identify_with(&self, image: &Image, options: &IdentifyOptions) -> Result<Vec<Answer>> {
        let job = Job {
            progress: crosspose_core::Progress::SILENT,
            weights: self.weights.clone(),
            skip_broken: None,
            networks: self.networks.clone(),
        };
        self.identify_all(&Input::with_images(unlabelled(1), image), options, &job)
    }

    /// An answer for each subject of the input's probe rows, or of all rows if it has no splits, in input order. An image
    /// with no face has an answer too.
    pub fn identify_all(&self, input: &Input, options: &IdentifyOptions, job: &Job<'_>) -> Result<Vec<Answer>> {
        require_at_least("top", options.top, 1)?;
        options.rule.map(checked).transpose()?;
        let rows = input.listing.select(Split::Probe)?;
        let job = &self.with_own_networks(job);
        loop {
            // No snapshot is held while images are read, since it would hold up the erasure of what others remove.
            let reader = self.model()?;
            let batch = reader.read(input, &rows, Purpose::Identification, job)?;
            let snapshot = self.gallery.snapshot()?;
            let model = self.model_of(&snapshot)?;
            if model.features().reads_as(reader.features()) {
                return Ok(answers(input, &batch, self.rank(&snapshot, &model, input, &batch, options, job)?));
            }
        }
    }

    fn rank(
        &self,
        snapshot: &Snapshot<'_>,
        model: &Model,
        input: &Input,
        batch: &Batch<'_>,
        options: &IdentifyOptions,
        job: &Job<'_>,
    ) -> Result<Vec<Ranking>> {
        if batch.rows.is_empty() {
            return Ok(Vec::new());
        }
        let context = self.decisions.get(snapshot.revision(), Revision::eq, || {
            let state = State::of(snapshot, self.gallery.location())?;
            let strangers = stranger_templates(model, snapshot)?;
            let stored = state.evidence_for(snapshot.counts()).cloned();
            let evidence = stored.map_or_else(|| gather_evidence(model, snapshot, strangers.rows()), Ok)?;
            Ok(DecisionContext { rule: state.rule.unwrap_or(model.rule), evidence, strangers })
        })?;
        let observations = (0..batch.rows.len()).map(|subject| batch.observation(input, subject)).collect();
        let probes =
            Probes::encode(model, batch.features.rows(), &model.poses_of(input, batch), observations, job.progress)?;
        let identifier =
            Identifier { model, enrolled: snapshot, evidence: &context.evidence, strangers: context.strangers.rows() };
        let rule = options.rule.unwrap_or(context.rule);
        let mut rankings =
            identifier.identify(&probes, &IdentifyOptions { rule: Some(rule), ..*options }, job.progress)?;
        doubt_second_appearances(&mut rankings, &batch.rows, rule);
        Ok(rankings)
    }

    fn model_of(&self, snapshot: &Snapshot<'_>) -> Result<Arc<Model>> {
        let schema = snapshot.schema();
        self.model.get(schema.clone(), Arc::ptr_eq, || {
            Model::from_bytes(&schema.model, Path::new(&redacted(self.gallery.location())))
        })
    }

    fn with_own_networks<'a>(&self, job: &Job<'a>) -> Job<'a> {
        let job = Job { networks: self.networks.clone(), ..job.clone() };
        if job.weights == Job::default().weights { job.with_weights(self.weights.clone()) } else { job }
    }

    /// Fails unless the gallery holds what `source` names. A trained model may be the one that it had before it learned.
    fn require_source(&self, source: ModelSource<'_>) -> Result<()> {
        let snapshot = self.gallery.snapshot()?;
        let own = self.model_of(&snapshot)?;
        let first = State::of(&snapshot, self.gallery.location())?.layer.map(|layer| layer.first_fingerprint);
        match source {
            ModelSource::Trained(model) if ![Some(own.fingerprint()), first].contains(&Some(model.fingerprint())) => {
                Err(self.problem(Problem::OtherModel))
            }
            _ => source.require_subjects(&own).map_err(|error| at_gallery(error, self.gallery.location())),
        }
    }

    fn problem(&self, problem: Problem) -> Error {
        crosspose_gallery::Error { location: redacted(self.gallery.location()), problem }.into()
    }
}

/// Names the gallery in an error that is about it.
fn at_gallery(error: Error, location: &Path) -> Error {
    match error {
        Error::NoModel => at_gallery(Error::NoGalleryOrModel, location),
        Error::NoGalleryOrModel
        | Error::OtherSubjects { .. }
        | Error::NoStoredFeatures
        | Error::TooFewToLearn { .. } => error.at(Place::file(Path::new(&redacted(location)))),
        other => other,
    }
}

/// Where several faces of one photo match one identity, all but the best are judged more strictly. `rows` has each
/// ranking's photo.
fn doubt_second_appearances(mut rankings: &mut [Ranking], rows: &[usize], rule: Rule) {
    for photo in rows.chunk_by(|a, b| a == b) {
        let faces = rankings.split_off_mut(..photo.len()).unwrap_or_default();
        let mut named: Vec<&mut Ranking> =
            faces.iter_mut().filter(|face| face.decision.status == Status::Match).collect();
        named.sort_by(|a, b| a.matches[0].distance.total_cmp(&b.matches[0].distance));
        let mut seen = HashSet::new();
        for Ranking { matches, decision } in named {
            if !seen.insert(&matches[0].identity) {
                *decision = decision.on_second_appearance(rule);
            }
        }
    }
}

/// The subjects' answers and those of the images with no face, in input order.
fn answers(input: &Input, batch: &Batch<'_>, rankings: Vec<Ranking>) -> Vec<Answer> {
    let no_face = |&row: &usize| Answer {
        probe: input.listing.name(row),
        row,
        bounds: input.listing.records()[row].pixel_crop().map(whole_pixels),
        status: Status::NoFace,
        identity: None,
        far: None,
        threshold: None,
        matches: Vec::new(),
    };
    let answer = |(subject, Ranking { matches, decision }): (usize, Ranking)| Answer {
        probe: input.listing.name(batch.rows[subject]),
        row: batch.rows[subject],
        bounds: batch.observation(input, subject).bounds.map(whole_pixels),
        status: decision.status,
        identity: matches.first().filter(|_| decision.status == Status::Match).map(|best| best.identity.clone()),
        far: decision.far,
        threshold: decision.threshold,
        matches,
    };
    let mut answers: Vec<Answer> = rankings.into_iter().enumerate().map(answer).collect();
    answers.extend(batch.faceless.iter().map(no_face));
    answers.sort_by_key(|answer| answer.row);
    answers
}
