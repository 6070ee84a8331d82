//! Teaching a model how strangers score, on identities that neither its fit nor its choice of weights saw.

use crosspose_core::{Progress, Side, Step};
use crosspose_decision::{Cohort, HeldOutGaps, References, Rule};
use crosspose_eval::NamingRates;

use crate::error::{Error, Result};
use crate::examples::{Examples, evenly_spaced};
use crate::model::Model;
use crate::name::key;
use crate::open_set::open_set_trials;

const FOLDS: usize = 3;
/// With fewer identities of two samples or more, none are held out.
const MIN_IDENTITIES: usize = 8;
/// The folds use about this many samples at most, so that their cost is bounded.
const MAX_SAMPLES: usize = 1500;
/// Where there are more, an identity still gives this many.
const MIN_SAMPLES_PER_IDENTITY: usize = 12;

impl Model {
    /// What to tell a user who asked for calibration, if there were too few identities for it.
    pub fn calibration_warning(&self) -> Option<String> {
        let is_lacking =
            matches!(self.rule, Rule::FalseAcceptRate(_)) && self.validated.is_none() && self.method.learns();
        is_lacking.then(|| {
            format!(
                "too few identities to calibrate on (it takes {MIN_IDENTITIES}, with two samples or more each), so more \
                 answers will be only possible; if every probe is enrolled, use `closed_set`"
            )
        })
    }
}

/// Keeps templates of the training identities in the model, as rivals to those that will be enrolled.
pub(crate) fn keep_cohort(model: &mut Model, examples: &Examples<'_>) -> Result<()> {
    let mut identities = examples.by_identity();
    if model.method.learns() {
        model.calibration.trained = identities.iter().map(|rows| key(examples.labels[rows[0]].identity)).collect();
    }
    identities.truncate(Cohort::MAX_IDENTITIES);
    let depth = Cohort::MAX_TEMPLATES / identities.len().max(1);
    let members: Vec<usize> = identities.iter().flat_map(|rows| evenly_spaced(rows, depth)).collect();
    model.calibration.cohort = Cohort::new(&references(model, &examples.select(&members))?);
    model.calibration.quality =
        identities.iter().filter_map(|rows| examples.labels[rows[0]].observation.quality).collect();
    Ok(())
}

/// Measures held-out identities' gaps by cross-validation, and then what the model's rule does to those identities.
/// `fit` makes a model of one fold's examples.
pub(crate) fn calibrate(
    model: &mut Model,
    examples: &Examples<'_>,
    fit: impl Fn(&Examples<'_>, Progress<'_>) -> Result<Model>,
    progress: Progress<'_>,
) -> Result<()> {
    let mut gaps = HeldOutGaps::default();
    let mut fitted = Vec::new();
    for (done, fold) in folds(examples).into_iter().enumerate() {
        let report = |_| (progress.0)(Step { stage: "calibrating", done, total: FOLDS });
        let train = examples.select(&fold.train.concat());
        let mut own = fit(&train, Progress(&report)).map_err(|error| match error {
            Error::Method(crosspose_core::Error::Cancelled) => error,
            cause => Error::Fold(cause.into()),
        })?;
        keep_cohort(&mut own, &train)?;

        let held_out = references(&own, &examples.select(&fold.held_out.concat()))?;
        gaps.add(own.encoder.plain_distance(), &held_out, &references(&own, &train)?);

        let gallery: Vec<usize> = fold.held_out.iter().map(|rows| rows[0]).collect();
        let probes: Vec<usize> = fold.held_out.iter().flat_map(|rows| &rows[1..]).copied().collect();
        fitted.push((own, examples.select(&gallery), examples.select(&probes)));
    }
    let mut trials = Vec::new();
    for (mut own, gallery, probes) in fitted {
        own.calibration.held_out = gaps;
        trials.extend(open_set_trials(&own, &gallery, &probes, Progress::SILENT)?);
    }
    model.calibration.held_out = gaps;
    model.validated = NamingRates::of(&trials);
    Ok(())
}

/// Identities as their rows, each with its most frontal one first.
struct Fold {
    train: Vec<Vec<usize>>,
    held_out: Vec<Vec<usize>>,
}

/// None if there are too few identities.
fn folds(examples: &Examples<'_>) -> Vec<Fold> {
    let mut identities = examples.by_identity();
    // An identity with one sample gives no probe, so it is never held out, and is the first to be left out.
    identities.sort_by_key(|rows| rows.len() < 2);
    if examples.labels.len() > MAX_SAMPLES {
        let limit = MIN_SAMPLES_PER_IDENTITY.max(MAX_SAMPLES / identities.len());
        let mut total = 0;
        identities = identities.iter().map(|rows| evenly_spaced(rows, limit)).collect();
        identities.retain(|rows| {
            total += rows.len();
            total <= MAX_SAMPLES
        });
    }
    let with_probes = identities.iter().filter(|rows| rows.len() > 1).count();
    let fold = |part: usize| {
        let mut fold = Fold { train: Vec::new(), held_out: Vec::new() };
        for (index, rows) in identities.iter().enumerate() {
            let is_held_out = index < with_probes && index % FOLDS == part;
            if is_held_out { &mut fold.held_out } else { &mut fold.train }.push(rows.clone());
        }
        fold
    };
    if with_probes < MIN_IDENTITIES { Vec::new() } else { (0..FOLDS).map(fold).collect() }
}

/// The plain templates of examples in which each identity's are consecutive.
fn references(model: &Model, examples: &Examples<'_>) -> Result<References> {
    let poses = examples.poses(model.encoder.estimates_poses);
    let templates = model.encoder.templates(Side::Gallery, examples.features.rows(), &poses, Progress::SILENT)?;
    Ok(References { templates: model.encoder.plain(templates.rows()).into_owned(), keys: examples.keys() })
}
