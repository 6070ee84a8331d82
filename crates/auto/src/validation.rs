//! Choosing each channel's regularisation, the channels' weights and the cohort's strengths on the folds.

use crosspose_core::{Progress, Result, Vectors};
use rayon::prelude::*;

use crate::candidate::{Candidate, Statistics};
use crate::canonical::CanonicalSet;
use crate::cohort::Strengths;
use crate::folds::{Fold, FoldDistances};
use crate::fusion::fuse;
use crate::trial::{Trial, normalised};
use crate::whitening::Regularisation;

/// The L2 penalty on a lone channel's weight: enough to keep it finite when every probe is right.
const LONE_PENALTY: f64 = 1e-4;
/// The L2 penalty on the weights of channels that are fused.
const FUSION_PENALTY: f64 = 3e-3;
/// A channel with less of the weight is not worth its room in every template.
const LEAST_SHARE: f64 = 0.03;
/// With fewer identities than this in a fold's training rows, validation is too noisy to choose an emphasis.
const IDENTITIES_FOR_EMPHASIS: usize = 12;
/// The cohort's strengths while channels are compared.
const USUAL_STRENGTHS: Strengths = Strengths { gallery: 0.4, probe: 0.0 };
/// The cohort's strength on the gallery side, where every channel is learned. It is fixed, because the folds enrol no
/// identity that trained, and so cannot show the advantage that it offsets.
const GALLERY_STRENGTH: f32 = 0.6;
/// The strengths that are tried on the probe side.
const PROBE_STRENGTHS: [f32; 4] = [0.0, 0.2, 0.35, 0.5];

/// A candidate that is to be a channel.
#[derive(Clone, Copy)]
pub(crate) struct Chosen<'a> {
    pub candidate: &'a Candidate,
    pub regularisation: Regularisation,
    /// The channel's share of the distance.
    pub share: f32,
}

/// What validation chose.
pub(crate) struct Choice<'a> {
    pub channels: Vec<Chosen<'a>>,
    pub strengths: Strengths,
    /// The validation distances of the choice as a whole. None if nothing could be validated.
    pub distances: Option<FoldDistances>,
}

/// A candidate at the regularisation that suits it best.
struct Tuned<'a> {
    candidate: &'a Candidate,
    regularisation: Regularisation,
    /// A trial for each fold.
    trials: Vec<Trial>,
    loss: f64,
}

/// The data that choices are made on, and what may be chosen.
pub(crate) struct Validation<'a> {
    pub data: &'a CanonicalSet,
    pub folds: &'a [Fold],
    /// The most directions that a channel is learned in.
    pub dimension: usize,
    pub with_cohort: bool,
    /// Whether channels are fused. If not, the best one is kept.
    pub with_fusion: bool,
}

impl Validation<'_> {
    /// Chooses among `candidates`. With no folds, they weigh the same.
    pub fn choose<'a>(&self, candidates: &'a [Candidate], progress: Progress<'_>) -> Result<Choice<'a>> {
        let mut tuned = Vec::new();
        for (done, candidate) in candidates.iter().enumerate() {
            progress.step("validating channels", done, candidates.len())?;
            tuned.extend(self.tune(candidate)?);
        }
        if tuned.is_empty() {
            return Ok(self.unvalidated(candidates));
        }
        if !self.with_fusion {
            tuned.sort_by(|a, b| a.loss.total_cmp(&b.loss));
            tuned.truncate(1);
        }

        let distances: Vec<FoldDistances> =
            tuned.iter().map(|channel| normalised(&channel.trials, self.folds, self.usual_strengths())).collect();
        let mut weights = fuse(&distances, self.folds, FUSION_PENALTY)?.weights;
        if let Some(cosine) = tuned.iter().position(|channel| channel.candidate.metric.is_cosine()) {
            weights = self.hedged(&tuned, &shares(&weights), cosine)?;
        }
        let shares = shares(&weights);
        let fused = self.fused(&tuned, &shares);
        let is_learned = |(channel, _): &(&Tuned<'_>, &f32)| !channel.candidate.metric.is_cosine();
        let learned_share = tuned.iter().zip(&shares).filter(is_learned).map(|(_, share)| share).sum();
        let strengths = self.strengths(&fused, learned_share)?;

        let chosen = |(Tuned { candidate, regularisation, .. }, share)| Chosen { candidate, regularisation, share };
        let channels = tuned.into_iter().zip(shares).map(chosen).filter(|channel| channel.share > 0.0).collect();
        Ok(Choice { channels, strengths, distances: Some(normalised(&fused, self.folds, strengths)) })
    }

    /// For each fold, the trial of all the channels together.
    fn fused(&self, channels: &[Tuned<'_>], shares: &[f32]) -> Vec<Trial> {
        let of_fold = |fold: usize| {
            let parts = channels.iter().zip(shares).map(|(channel, &share)| (share, &channel.trials[fold]));
            Trial::fused(&parts.collect::<Vec<_>>())
        };
        (0..self.folds.len()).map(of_fold).collect()
    }

    /// Averages the fusion of `channels` with the one at `cosine` alone, each weighed by its likelihood (Bayesian
    /// model averaging). An identity's probes are far from independent, so each identity counts as two
    /// observations: one search with its mate, and one without.
    fn hedged(&self, channels: &[Tuned<'_>], shares: &[f32], cosine: usize) -> Result<Vec<f64>> {
        let mut enrolled: Vec<usize> = self.folds.iter().flat_map(|fold| fold.gallery.clone()).collect();
        enrolled.sort_unstable();
        enrolled.dedup();
        let observations = 2.0 * enrolled.len() as f64;
        let gain = channels[cosine].loss - self.loss(&self.fused(channels, shares), self.usual_strengths())?;
        let trust = 1.0 / (1.0 + (-gain * observations).exp());
        let mut weights: Vec<f64> = shares.iter().map(|&share| trust * f64::from(share)).collect();
        weights[cosine] += 1.0 - trust;
        Ok(weights)
    }

    fn unvalidated<'a>(&self, candidates: &'a [Candidate]) -> Choice<'a> {
        let kept = if self.with_fusion { candidates } else { &candidates[..1] };
        let share = 1.0 / kept.len() as f32;
        let chosen = |candidate| Chosen { candidate, regularisation: Regularisation::DEFAULT, share };
        Choice { channels: kept.iter().map(chosen).collect(), strengths: Strengths::default(), distances: None }
    }

    fn usual_strengths(&self) -> Strengths {
        if self.with_cohort { USUAL_STRENGTHS } else { Strengths::default() }
    }

    fn loss(&self, trials: &[Trial], strengths: Strengths) -> Result<f64> {
        Ok(fuse(&[normalised(trials, self.folds, strengths)], self.folds, LONE_PENALTY)?.loss)
    }

    /// The strengths for the fused `trials`, in which the learned channels have `learned_share` of the distance.
    fn strengths(&self, trials: &[Trial], learned_share: f32) -> Result<Strengths> {
        if !self.with_cohort {
            return Ok(Strengths::default());
        }
        let options = PROBE_STRENGTHS.map(|probe| Strengths { gallery: GALLERY_STRENGTH * learned_share, probe });
        let losses: Vec<f64> = options.par_iter().map(|&option| self.loss(trials, option)).collect::<Result<_>>()?;
        Ok(options[position_of_least(&losses)])
    }

    /// The regularisations to try, with those of one ridge together.
    fn regularisations(&self) -> Vec<Regularisation> {
        let repeated = |fold: &Fold| self.data.by_identity(&fold.train).filter(|rows| rows.len() > 1).count();
        let has_enough = self.folds.iter().map(repeated).max() >= Some(IDENTITIES_FOR_EMPHASIS);
        let emphases = if has_enough { &Regularisation::EMPHASES[..] } else { &[0.0] };
        let with_ridge = |ridge| emphases.iter().map(move |&emphasis| Regularisation { ridge, emphasis });
        Regularisation::RIDGES.into_iter().flat_map(with_ridge).collect()
    }

    /// None if there are no folds, or if the candidate's descriptors do not vary in one of them.
    fn tune<'a>(&self, candidate: &'a Candidate) -> Result<Option<Tuned<'a>>> {
        if self.folds.is_empty() {
            return Ok(None);
        }
        let mut used: Vec<usize> =
            self.folds.iter().flat_map(|fold| [&fold.train, &fold.gallery, &fold.probes]).flatten().copied().collect();
        used.sort_unstable();
        used.dedup();
        let described = candidate.describe(self.data.features.rows(), &used);
        let descriptors = |rows: &[usize]| {
            let positions: Vec<usize> = rows.iter().map(|row| used.partition_point(|other| other < row)).collect();
            described.rows().select(&positions)
        };

        let options = self.regularisations();
        let try_fold = |fold| self.try_fold(candidate, fold, &options, &descriptors);
        let by_fold: Option<Vec<Vec<Trial>>> = self.folds.par_iter().map(try_fold).collect::<Result<_>>()?;
        let Some(by_fold) = by_fold else { return Ok(None) };
        let trials = |option: usize| by_fold.iter().map(|trials| trials[option].clone()).collect::<Vec<_>>();
        let loss = |option| self.loss(&trials(option), self.usual_strengths());
        let losses: Vec<f64> = (0..by_fold[0].len()).into_par_iter().map(loss).collect::<Result<_>>()?;
        let best = position_of_least(&losses);
        Ok(Some(Tuned { candidate, regularisation: options[best], trials: trials(best), loss: losses[best] }))
    }

    /// A trial for each of `options`, or just one if the candidate learns nothing. `descriptors` gives those of some
    /// rows of the data. None if they do not vary among the fold's training rows.
    fn try_fold(
        &self,
        candidate: &Candidate,
        fold: &Fold,
        options: &[Regularisation],
        descriptors: &impl Fn(&[usize]) -> Vectors,
    ) -> Result<Option<Vec<Trial>>> {
        let (training, tested) = (descriptors(&fold.train), descriptors(&Trial::rows(fold)));
        let identities = self.data.identities_of(&fold.train);
        let (basis, covariances) = match candidate
            .learn(&identities, self.dimension, |rows| Ok(training.rows().select(rows)))?
        {
            Some(Statistics::Decomposed(basis, covariances)) => (basis, covariances),
            Some(Statistics::Sample(_)) => return Ok(Some(vec![Trial::new(tested, candidate.metric.scale(), fold)])),
            None => return Ok(None),
        };
        let rotated = covariances.rotate(basis.coordinates(tested.rows())?.as_ref());
        let mut trials = Vec::new();
        for same_ridge in options.chunk_by(|a, b| a.ridge == b.ridge) {
            let whitening = covariances.whitening(same_ridge[0].ridge)?;
            for option in same_ridge {
                let whitened = whitening.apply(rotated.as_ref(), option.emphasis);
                trials.push(Trial::new(Vectors::from_f64(whitened.as_ref()), candidate.metric.scale(), fold));
            }
        }
        Ok(Some(trials))
    }
}

/// The position of the first of the least `losses`.
fn position_of_least(losses: &[f64]) -> usize {
    (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).expect("there are options")
}

/// Weights that add up to 1, with the slight ones dropped. If nothing helped, they are equal.
fn shares(weights: &[f64]) -> Vec<f32> {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 {
        return vec![1.0 / weights.len() as f32; weights.len()];
    }
    let floor = largest.min(LEAST_SHARE * weights.iter().sum::<f64>());
    let kept: Vec<f64> = weights.iter().map(|&weight| if weight < floor { 0.0 } else { weight }).collect();
    let total: f64 = kept.iter().sum();
    kept.iter().map(|weight| (weight / total) as f32).collect()
}
