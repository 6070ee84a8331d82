//! A gallery that learns from its own samples' stored features.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crosspose_core::{Progress, Rows, Side, Step, Vectors};
use crosspose_dataset::{Split, canonical_name};
use crosspose_decision::Quality;
use crosspose_gallery::{Problem, Sample, Snapshot};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use super::state::{LayerHistory, State};
use super::validation::{MIN_IDENTITIES, MIN_PROBES, Trials, Validation, folds};
use super::{Recogniser, at_gallery};
use crate::calibration::keep_cohort;
use crate::error::{Error, Result};
use crate::examples::{Example, Examples};
use crate::extraction::Purpose;
use crate::feature_layout::FeatureLayout;
use crate::input::Input;
use crate::job::Job;
use crate::model::Model;
use crate::model_source::untrained;
use crate::name::key;
use crate::observation::Observation;
use crate::training::Training;

/// At most this many stored samples, and this many of their values, are learned from, so that memory is bounded.
const MAX_SAMPLES: usize = 20_000;
const MAX_VALUES: usize = 1 << 25;
/// Where a gallery has more, an identity still gives this many samples.
const MIN_SAMPLES_PER_IDENTITY: usize = 8;

/// What learning found, and what it did.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Learning {
    /// What became of the gallery.
    pub outcome: LearningOutcome,
    /// The number of samples that there were to learn from.
    pub samples: usize,
    /// How the gallery's model did, or cosine if that was out of date. None if too few samples could be held out.
    pub before: Option<Validation>,
    /// How a newly learned layer did on the same samples.
    pub learned: Option<Validation>,
}

/// What learning did to a gallery.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LearningOutcome {
    /// The new layer was better, and every template is now encoded by it.
    Learned,
    /// The gallery is unchanged: the new layer was no better, or too few samples are new since it last learned.
    Kept,
    /// The old layer held removed or relabelled samples, and a new one was no better than cosine, so the gallery is back to cosine.
    Reverted,
}

impl Recogniser {
    /// Fits `auto` on the gallery's stored features and on the training rows of `further`, which are not enrolled. It is
    /// compared with the gallery's model on samples that neither has learned from, and the better one is kept. All
    /// templates change in one commit, while searches go on.
    pub fn learn(&self, further: Option<&Input>, job: &Job<'_>) -> Result<Learning> {
        self.try_to_learn(further, &self.with_own_networks(job))
            .map_err(|error| at_gallery(error, self.gallery.location()))
    }

    fn try_to_learn(&self, further: Option<&Input>, job: &Job<'_>) -> Result<Learning> {
        let snapshot = self.gallery.snapshot()?;
        let current = self.model_of(&snapshot)?;
        let state = State::of(&snapshot, self.gallery.location())?;
        let mut pool = Pool::of_gallery(&snapshot, &current, job.progress)?;
        drop(snapshot);
        if let Some(input) = further {
            pool.add_input(input, &current, job)?;
        }
        let examples = pool.examples();
        let layout = FeatureLayout::of_space(current.features(), job)?;
        let training = Training { poses: current.poses().clone(), ..Training::default() };

        // A layer that holds removed samples or wrong labels may not stay, so it is cosine that a new one must beat.
        let must_go = state.layer.is_some_and(|layer| layer.holds_removed || layer.holds_relabelled);
        let baseline = if must_go { Arc::new(untrained(&layout, current.poses().clone())) } else { current.clone() };
        let last_seen = state.layer.filter(|_| !must_go).map_or(0, |layer| layer.last_sample);
        let unseen: Vec<bool> = pool.samples.iter().map(|sample| sample.id.is_none_or(|id| id > last_seen)).collect();
        let validations = compare(&baseline, &training, &layout, &examples, &unseen, job.progress)?;

        let (outcome, replacement) = match validations {
            Some([before, learned]) if learned.is_better_than(&before) => {
                let model = training.fit(&layout, &examples, job.progress)?;
                (
                    LearningOutcome::Learned,
                    Some(Arc::new(training.with_decisions(model, &layout, &examples, job.progress)?)),
                )
            }
            _ if must_go => (LearningOutcome::Reverted, Some(baseline)),
            None if last_seen == 0 => {
                return Err(Error::TooFewToLearn { identities: MIN_IDENTITIES, samples: MIN_PROBES });
            }
            _ => (LearningOutcome::Kept, None),
        };
        if let Some(model) = replacement {
            let last_sample = if outcome == LearningOutcome::Learned { pool.last_id } else { 0 };
            self.replace_model(&current, model, last_sample, state.removals, job.progress)?;
        }
        let [before, learned] = validations.map_or([None; 2], |validations| validations.map(Some));
        Ok(Learning { outcome, samples: pool.samples.len(), before, learned })
    }

    /// Encodes every sample again. `new` has learned from samples up to `last_sample`, as they were after `removals`.
    fn replace_model(
        &self,
        old: &Model,
        new: Arc<Model>,
        last_sample: u64,
        removals: u64,
        progress: Progress<'_>,
    ) -> Result<()> {
        self.change(progress, |change| {
            if change.model.fingerprint() != old.fingerprint() {
                return Err(self.problem(Problem::Replaced));
            }
            change.writer.reencode(&new.gallery_schema(), |samples| reencode(samples, old, &new))?;
            let state = &mut change.state;
            state.rule = state.rule.or(Some(old.rule));
            state.evidence = None;
            state.layer = Some(LayerHistory {
                first_fingerprint: state.layer.map_or(old.fingerprint(), |layer| layer.first_fingerprint),
                last_sample,
                samples: change.writer.snapshot().counts().samples,
                holds_removed: last_sample > 0 && state.removals != removals,
                holds_relabelled: false,
            });
            change.model = new.clone();
            Ok(())
        })
    }
}

/// How `baseline` and a layer that is learned in each fold do. None if too few samples can be held out.
fn compare(
    baseline: &Model,
    training: &Training,
    layout: &FeatureLayout,
    examples: &Examples<'_>,
    unseen: &[bool],
    progress: Progress<'_>,
) -> Result<Option<[Validation; 2]>> {
    let folds = folds(examples, unseen);
    let [mut before, mut learned] = [Trials::default(), Trials::default()];
    for (done, fold) in folds.iter().enumerate() {
        let report = |_| (progress.0)(Step { stage: "validating", done, total: folds.len() });
        let train = examples.select(&fold.gallery);
        let mut model = training.fit(layout, &train, Progress(&report))?;
        keep_cohort(&mut model, &train)?;
        before.add(baseline, examples, fold, Progress(&report))?;
        learned.add(&model, examples, fold, Progress(&report))?;
    }
    Ok((!folds.is_empty()).then(|| [before.validation(), learned.validation()]))
}

fn stored_features<'a>(sample: &'a Sample<'_>, model: &Model) -> Result<&'a [f32]> {
    let features = if model.encoder.keeps_features() { &sample.template } else { &sample.features };
    if features.len() == model.features().width() { Ok(features) } else { Err(Error::NoStoredFeatures) }
}

fn reencode(samples: &mut [Sample<'static>], old: &Model, new: &Model) -> Result<()> {
    let features = samples.iter().map(|sample| stored_features(sample, old)).collect::<Result<Vec<_>>>()?.concat();
    let features = Rows::new(&features, old.features().width());
    let templates = new.encoder.templates(Side::Gallery, features, &[], Progress::SILENT)?;
    for ((sample, features), template) in samples.iter_mut().zip(features.iter()).zip(templates.rows().iter()) {
        sample.features = features.to_vec().into();
        sample.template = template.to_vec().into();
    }
    Ok(())
}

/// The samples to learn from.
struct Pool {
    features: Vectors,
    samples: Vec<Pooled>,
    /// The checksums of the features, by which a further sample that is also enrolled counts once.
    digests: HashSet<u64>,
    /// The greatest id in the gallery.
    last_id: u64,
}

struct Pooled {
    /// None for a sample that is not enrolled.
    id: Option<u64>,
    identity: String,
    pose: Option<f64>,
    observation: Observation,
}

impl Pool {
    /// All of a gallery's samples or, of a large one, a fair draw of identities with their first and latest samples.
    fn of_gallery(snapshot: &Snapshot<'_>, model: &Model, progress: Progress<'_>) -> Result<Self> {
        let width = model.features().width();
        let mut pool =
            Self { features: Vectors::zeros(0, width), samples: Vec::new(), digests: HashSet::new(), last_id: 0 };
        let mut quotas = quotas(snapshot.identities()?, MAX_SAMPLES.min(MAX_VALUES / width));
        let mut done = 0;
        snapshot.for_each(|sample| {
            done += 1;
            progress.step("reading features", done, snapshot.counts().samples)?;
            let features = stored_features(sample, model)?;
            pool.last_id = sample.id;
            if quotas.get_mut(sample.identity.as_ref()).is_some_and(Quota::takes_next) {
                let observation =
                    Observation { quality: Quality::from_values(&sample.quality), ..Observation::default() };
                let identity = canonical_name(&sample.identity).into();
                pool.add(features, Pooled { id: Some(sample.id), identity, pose: sample.pose, observation });
            }
            Result::Ok(())
        })?;
        Ok(pool)
    }

    fn add_input(&mut self, input: &Input, model: &Model, job: &Job<'_>) -> Result<()> {
        let rows = input.listing.select(Split::Train)?;
        rows.iter().try_for_each(|&row| input.listing.identity(row).map(drop))?;
        let batch = model.read(input, &rows, Purpose::Study, job)?;
        for (subject, &row) in batch.rows.iter().enumerate() {
            let pooled = Pooled {
                id: None,
                identity: input.listing.identity(row)?.into(),
                pose: model.pose(input, &batch, subject),
                observation: Observation { yaw: None, ..batch.observation(input, subject) },
            };
            self.add(batch.features.rows().row(subject), pooled);
        }
        Ok(())
    }

    fn add(&mut self, features: &[f32], sample: Pooled) {
        if self.digests.insert(xxh3_64(bytemuck::cast_slice(features))) {
            self.features.extend(Rows::new(features, features.len()));
            self.samples.push(sample);
        }
    }

    fn examples(&self) -> Examples<'_> {
        let labels = self.samples.iter().map(|sample| Example {
            identity: &sample.identity,
            pose: sample.pose,
            observation: sample.observation,
        });
        Examples { features: self.features.rows().into(), labels: labels.collect() }
    }
}

/// Which of one identity's samples are learned from: its first, and its latest.
struct Quota {
    seen: usize,
    /// The number of samples after the first that are passed over.
    passed_over: usize,
}

impl Quota {
    fn takes_next(&mut self) -> bool {
        self.seen += 1;
        self.seen == 1 || self.seen > 1 + self.passed_over
    }
}

/// Shares out room for `budget` samples. Identities with one sample teach least, and are the first to be left out.
fn quotas(mut identities: Vec<(String, usize)>, mut budget: usize) -> HashMap<String, Quota> {
    let total: usize = identities.iter().map(|(_, count)| count).sum();
    let limit = if total <= budget { usize::MAX } else { MIN_SAMPLES_PER_IDENTITY.max(budget / identities.len()) };
    identities.sort_by_cached_key(|(name, count)| (*count < 2, key(name)));
    let quota = |(name, count): (String, usize)| {
        budget = budget.checked_sub(count.min(limit))?;
        Some((name, Quota { seen: 0, passed_over: count.saturating_sub(limit) }))
    };
    identities.into_iter().map_while(quota).collect()
}
