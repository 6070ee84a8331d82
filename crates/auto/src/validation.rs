//! Trying each channel on the folds, and choosing shapes, weights and the cohort's strengths.

use crosspose_core::{Progress, Result, Vectors};
use crosspose_linalg::product;
use crosspose_search::dot_products;
use rayon::prelude::*;

use crate::channel::{Candidate, Frame};
use crate::cohort::{Strengths, USUAL_STRENGTH, members, penalty, remoteness};
use crate::folds::{Fold, Ordered, confusion};
use crate::fusion::{FoldDistances, fuse};
use crate::model::UNRELATED;
use crate::params::{Ablation, Auto};
use crate::whitening::{Scatters, Shape};

/// Enough to keep a weight finite when every probe is right.
const SLIGHT_PENALTY: f64 = 1e-5;
const FUSION_PENALTY: f64 = 3e-3;
/// A channel with less of the weight is not worth its length in every template.
const LEAST_SHARE: f64 = 0.03;

/// One fold's distances under one metric.
#[derive(Clone)]
struct Trial {
    /// Each probe's to each gallery row.
    pairs: Vec<f32>,
    /// Each gallery row's, and then each probe's, to the cohort.
    cohort: Vectors,
}

impl Trial {
    /// `unit` holds the gallery, the probes and the cohort, in that order. Probes are only compared with the cohort
    /// if `for_threshold`, since that changes no ranking.
    fn new(unit: &Vectors, fold: &Fold, for_threshold: bool) -> Self {
        let (enrolled, held) = (fold.gallery.len(), fold.gallery.len() + fold.probes.len());
        let apart = |a, b| {
            let (a, b) = (unit.rows().slice(a), unit.rows().slice(b));
            let mut values = vec![0.0; a.len() * b.len()];
            dot_products(a.matrix(), b.matrix(), &mut values);
            Vectors::new(values.into_iter().map(|dot| UNRELATED - 2.0 * dot).collect(), b.len())
        };
        Self {
            pairs: apart(enrolled..held, 0..enrolled).into_values(),
            cohort: apart(0..if for_threshold { held } else { enrolled }, held..unit.len()),
        }
    }

    fn weighted_sum(parts: &[(f32, &Self)]) -> Self {
        let mut sum = Self {
            pairs: vec![0.0; parts[0].1.pairs.len()],
            cohort: Vectors::zeros(parts[0].1.cohort.len(), parts[0].1.cohort.width()),
        };
        for (weight, part) in parts {
            let terms = part.pairs.iter().chain(part.cohort.rows().values());
            sum.pairs
                .iter_mut()
                .chain(sum.cohort.values_mut())
                .zip(terms)
                .for_each(|(sum, term)| *sum += weight * term);
        }
        sum
    }

    fn normalised(&self, fold: &Fold, strengths: Strengths) -> Vec<f32> {
        let whole = |row| penalty(remoteness(row, &fold.cohort_identities), UNRELATED, 1.0);
        let penalties: Vec<f32> = self.cohort.rows().iter().map(whole).collect();
        let (gallery, probes) = penalties.split_at(fold.gallery.len());
        let correct = |(pair, distance): (usize, &f32)| {
            let probe = probes.get(pair / gallery.len()).unwrap_or(&0.0);
            distance + strengths.gallery * gallery[pair % gallery.len()] + strengths.probe * probe
        };
        self.pairs.iter().enumerate().map(correct).collect()
    }
}

fn normalised(trials: &[Trial], folds: &[Fold], strengths: Strengths) -> FoldDistances {
    trials.iter().zip(folds).map(|(trial, fold)| trial.normalised(fold, strengths)).collect()
}

/// For ranking, which the probe's strength cannot change.
fn ranked(trials: &[Trial], folds: &[Fold], strength: f32) -> FoldDistances {
    normalised(trials, folds, Strengths { gallery: strength, probe: 0.0 })
}

/// The gallery's strength that ranks best, and then the probe's that best tells mates from strangers.
fn best_strengths(trials: &[Trial], folds: &[Fold]) -> Result<Strengths> {
    let [none, weak, usual, strong] = [0.0, 0.5, 1.0, 1.5].map(|share| share * USUAL_STRENGTH);
    let (gallery, _) = least_loss([none, weak, usual].into_iter(), folds, |own| Ok(ranked(trials, folds, own)))?;
    let options = [none, weak, usual, strong].map(|probe| Strengths { gallery, probe });
    Ok(options.into_iter().min_by_key(|&own| confusion(folds, &normalised(trials, folds, own))).unwrap_or_default())
}

/// What validation chose.
pub(crate) struct Choice {
    /// A candidate's index, its shape and its share of the distance.
    pub channels: Vec<(usize, Shape, f32)>,
    pub cohort: Strengths,
    /// Of the choice as a whole. Empty if nothing could be validated.
    pub distances: FoldDistances,
}

impl Auto {
    pub(crate) fn choose(
        &self,
        data: &Ordered,
        candidates: &[Candidate],
        folds: &[Fold],
        progress: Progress<'_>,
    ) -> Result<Choice> {
        let strength = if self.tries(Ablation::Cohort) { USUAL_STRENGTH } else { 0.0 };
        let mut tried = Vec::new();
        for (index, candidate) in candidates.iter().enumerate().filter(|_| !folds.is_empty()) {
            progress.step("validating channels", index, candidates.len())?;
            tried.extend(
                self.best_shape(data, candidate, folds, strength)?
                    .map(|(shape, loss, trials)| (index, shape, loss, trials)),
            );
        }
        if !self.tries(Ablation::Fusion) {
            tried.sort_by(|a, b| a.2.total_cmp(&b.2));
            tried.truncate(1);
        }
        if tried.is_empty() {
            let count = if self.tries(Ablation::Fusion) { candidates.len() } else { 1 };
            let channels = (0..count).map(|index| (index, Shape::USUAL, 1.0 / count as f32)).collect();
            return Ok(Choice { channels, cohort: Strengths::default(), distances: Vec::new() });
        }

        let all: Vec<FoldDistances> = tried.iter().map(|(.., trials)| ranked(trials, folds, strength)).collect();
        let shares = shares(fuse(&all, folds, FUSION_PENALTY)?.weights);
        let kept: Vec<_> = tried.iter().zip(shares).filter(|(_, share)| *share > 0.0).collect();
        let sum = |fold: usize| {
            Trial::weighted_sum(&kept.iter().map(|((.., trials), share)| (*share, &trials[fold])).collect::<Vec<_>>())
        };
        let fused: Vec<Trial> = (0..folds.len()).map(sum).collect();
        let cohort = if self.tries(Ablation::Cohort) { best_strengths(&fused, folds)? } else { Strengths::default() };
        let channels = kept.iter().map(|((index, shape, ..), share)| (*index, *shape, *share)).collect();
        Ok(Choice { channels, cohort, distances: normalised(&fused, folds, cohort) })
    }

    /// None if the channel's values do not vary.
    fn best_shape(
        &self,
        data: &Ordered,
        candidate: &Candidate,
        folds: &[Fold],
        strength: f32,
    ) -> Result<Option<(Shape, f64, Vec<Trial>)>> {
        let mut used: Vec<usize> =
            folds.iter().flat_map(|fold| [&fold.train[..], &fold.gallery, &fold.probes].concat()).collect();
        used.sort_unstable();
        used.dedup();
        let values = candidate.source.apply(data.features.rows().select(&used).rows());
        let select = |rows: &[usize]| {
            values.rows().select(&rows.iter().filter_map(|row| used.binary_search(row).ok()).collect::<Vec<_>>())
        };
        let decompose = |fold: &Fold| {
            let train = select(&fold.train);
            let Some(frame) = Frame::fit(train.rows(), candidate.kernel, self.dimension)? else { return Ok(None) };
            let identities: Vec<usize> = fold.train.iter().map(|&row| data.identities[row]).collect();
            let scatters =
                Scatters::new(&identities, frame.dimension(), |rows| Ok(frame.coordinates(train.rows().slice(rows))))?;
            let cohort = members(&fold.train);
            let shown = frame.coordinates(select(&[&fold.gallery[..], &fold.probes, &cohort].concat()).rows());
            Ok(Some((product(shown.as_ref(), scatters.axes.as_ref()), scatters)))
        };
        let Some(decomposed) = folds.par_iter().map(decompose).collect::<Result<Option<Vec<_>>>>()? else {
            return Ok(None);
        };
        let trials = |shape: Shape, for_threshold: bool| -> Result<Vec<Trial>> {
            let trial = |((shown, scatters), fold): (&(crosspose_linalg::Mat<f64>, Scatters), &Fold)| {
                let mut unit = Vectors::from_f64(scatters.reshape(shape, shown.as_ref())?.as_ref());
                unit.scale_to_unit_length();
                Ok(Trial::new(&unit, fold, for_threshold))
            };
            decomposed.par_iter().zip(folds).map(trial).collect()
        };
        let (shape, loss) =
            least_loss(Shape::all(), folds, |shape| Ok(ranked(&trials(shape, false)?, folds, strength)))?;
        Ok(Some((shape, loss, trials(shape, true)?)))
    }
}

/// The first of `options` whose distances have the least loss, and that loss.
fn least_loss<T: Copy>(
    options: impl Iterator<Item = T>,
    folds: &[Fold],
    distances: impl Fn(T) -> Result<FoldDistances>,
) -> Result<(T, f64)> {
    let losses = options
        .map(|option| Ok((option, fuse(&[distances(option)?], folds, SLIGHT_PENALTY)?.loss)))
        .collect::<Result<Vec<_>>>()?;
    Ok(losses.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are options"))
}

/// Weights that add up to 1, with the slight ones dropped. If nothing helped, they are equal.
fn shares(mut weights: Vec<f64>) -> Vec<f32> {
    if weights.iter().all(|&weight| weight == 0.0) {
        weights.fill(1.0);
    }
    let floor = (LEAST_SHARE * weights.iter().sum::<f64>()).min(weights.iter().copied().fold(0.0, f64::max));
    weights.iter_mut().filter(|weight| **weight < floor).for_each(|weight| *weight = 0.0);
    weights.iter().map(|weight| (weight / weights.iter().sum::<f64>()) as f32).collect()
}
