//! Comparing two models on a gallery's own samples, as the gallery is used: new pictures of enrolled identities, and
//! strangers.

use crosspose_core::Progress;
use crosspose_eval::{Assessment, Label, Summary, mates_named_in_hindsight};
use serde::Serialize;

use crate::error::Result;
use crate::evaluate::Comparison;
use crate::examples::{Examples, evenly_spaced};
use crate::model::Model;
use crate::open_set::open_set_trials;

const FOLDS: usize = 3;
/// In each fold, one identity in this many is a stranger.
const STRANGER_INTERVAL: usize = 2 * FOLDS;
/// The share of strangers that may be named where mates are counted.
const STRANGERS_NAMED: f64 = 0.1;
/// A fold has about this many probes at most.
const MAX_PROBES: usize = 2000;
/// It takes this many identities with two samples or more to learn.
pub(super) const MIN_IDENTITIES: usize = 3;
/// It takes this many held-out samples of enrolled identities to compare two models.
pub(super) const MIN_PROBES: usize = 8;

/// How a model did on samples that it had not learned from. Rates are fractions.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Validation {
    /// The share of enrolled identities' samples that were ranked first.
    pub rank1: f64,
    /// The equal error rate of verification.
    pub eer: f64,
    /// The share of those samples that can be named while a tenth of the strangers are. None with no strangers.
    pub mates_named: Option<f64>,
}

impl Validation {
    /// Whether it ranks no worse, and makes fewer errors of the three kinds together.
    pub(super) fn is_better_than(&self, other: &Self) -> bool {
        let errors = |own: &Self| (1.0 - own.rank1) + own.eer + (1.0 - own.mates_named.unwrap_or(1.0));
        self.rank1 >= other.rank1 && errors(self) < errors(other)
    }
}

/// Rows of the examples.
pub(super) struct Fold {
    /// Those that are learned from and enrolled.
    pub gallery: Vec<usize>,
    probes: Vec<usize>,
}

/// Folds whose probes are all `unseen` by the current model. An identity's first sample is never its probe. There are no
/// folds if they would have too few probes.
pub(super) fn folds(examples: &Examples<'_>, unseen: &[bool]) -> Vec<Fold> {
    let identities = examples.by_identity();
    let has_strangers = identities.len() >= STRANGER_INTERVAL;
    let mut folds = Vec::new();
    let mut mated_probes = 0;
    for part in 0..FOLDS {
        let (mut gallery, mut mated, mut strangers) = (Vec::new(), Vec::new(), Vec::new());
        for (index, rows) in identities.iter().enumerate() {
            let is_stranger = has_strangers && index % STRANGER_INTERVAL == 2 * part;
            for (place, &row) in rows.iter().enumerate() {
                if is_stranger {
                    strangers.extend(unseen[row].then_some(row));
                } else if place > 0 && unseen[row] && (place + index / STRANGER_INTERVAL) % FOLDS == part {
                    mated.push(row);
                } else {
                    gallery.push(row);
                }
            }
        }
        mated_probes += mated.len();
        if !mated.is_empty() {
            let probes = [mated, strangers].map(|rows| evenly_spaced(&rows, MAX_PROBES / 2)).concat();
            folds.push(Fold { gallery, probes });
        }
    }
    let with_pairs = identities.iter().filter(|rows| rows.len() > 1).count();
    if mated_probes < MIN_PROBES || with_pairs < MIN_IDENTITIES { Vec::new() } else { folds }
}

/// One model's trials so far.
#[derive(Default)]
pub(super) struct Trials {
    ranks: Vec<Assessment>,
    decisions: Vec<crosspose_eval::OpenSetTrial>,
}

impl Trials {
    pub fn add(&mut self, model: &Model, examples: &Examples<'_>, fold: &Fold, progress: Progress<'_>) -> Result<()> {
        let [gallery, probes] = [&fold.gallery, &fold.probes].map(|rows| examples.select(rows));
        let labels = |examples: &Examples<'_>| -> Vec<Label> {
            examples.keys().into_iter().map(|key| Label { identity: key as usize, pose: None }).collect()
        };
        let comparison = Comparison::new(model, &gallery, &probes, progress)?;
        self.ranks.push(comparison.assess(&labels(&gallery), &labels(&probes), progress)?.0);
        self.decisions.extend(open_set_trials(model, &gallery, &probes, progress)?);
        Ok(())
    }

    pub fn validation(&self) -> Validation {
        let Summary { rank1, eer, .. } = Summary::new("", &self.ranks, &[]);
        Validation {
            rank1,
            eer: eer.unwrap_or(0.0),
            mates_named: mates_named_in_hindsight(&self.decisions, STRANGERS_NAMED),
        }
    }
}
