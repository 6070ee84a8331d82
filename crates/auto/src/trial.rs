//! The distances that one metric gives on one validation fold.

use crosspose_core::Vectors;
use crosspose_search::dot_products;

use crate::cohort::{Strengths, UNRELATED_DISTANCE, penalty};
use crate::folds::{Fold, FoldDistances};

/// One fold's squared distances under one metric.
#[derive(Clone)]
pub(crate) struct Trial {
    /// From each probe to each gallery row.
    searches: Vec<f32>,
    /// From each gallery row, and then each probe, to each row of the cohort.
    to_cohort: Vec<f32>,
}

impl Trial {
    /// The rows that a trial of `fold` needs: its gallery, its probes and its cohort.
    pub fn rows(fold: &Fold) -> Vec<usize> {
        [&fold.gallery[..], &fold.probes, &fold.cohort.rows].concat()
    }

    /// `values` are a channel's, for [`Self::rows`]. They are compared at unit length, and distances are multiplied
    /// by `scale`.
    pub fn new(mut values: Vectors, scale: f32, fold: &Fold) -> Self {
        values.scale_to_unit_length();
        let distances = |from, to| {
            let (from, to) = (values.rows().slice(from), values.rows().slice(to));
            let mut cosines = vec![0.0; from.len() * to.len()];
            dot_products(from.matrix(), to.matrix(), &mut cosines);
            cosines.into_iter().map(|cosine| scale * (2.0 - 2.0 * cosine)).collect()
        };
        let first_probe = fold.gallery.len();
        let first_member = first_probe + fold.probes.len();
        Self {
            searches: distances(first_probe..first_member, 0..first_probe),
            to_cohort: distances(0..first_member, first_member..values.len()),
        }
    }

    /// The trial of the channels together, each with its share of the distance.
    pub fn fused(parts: &[(f32, &Self)]) -> Self {
        let weighted_sum = |distances: fn(&Self) -> &[f32]| {
            let at = |index: usize| parts.iter().map(|(share, part)| share * distances(part)[index]).sum();
            (0..distances(parts[0].1).len()).map(at).collect()
        };
        Self { searches: weighted_sum(|trial| &trial.searches), to_cohort: weighted_sum(|trial| &trial.to_cohort) }
    }

    /// Each probe's distance to each gallery row, with the cohort's penalties.
    fn normalised(&self, fold: &Fold, strengths: Strengths) -> Vec<f32> {
        let cohort = &fold.cohort;
        let penalties = |to_cohort: &[f32], strength: f32, counts_nearest: bool| -> Vec<f32> {
            let full = |distances| penalty(distances, &cohort.identities, counts_nearest, UNRELATED_DISTANCE);
            let rows = to_cohort.chunks_exact(cohort.rows.len());
            rows.map(|distances| if strength > 0.0 { strength * full(distances) } else { 0.0 }).collect()
        };
        let (from_gallery, from_probes) = self.to_cohort.split_at(fold.gallery.len() * cohort.rows.len());
        let gallery = penalties(from_gallery, strengths.gallery, cohort.is_complete);
        let probes = penalties(from_probes, strengths.probe, false);
        let sums = probes.iter().flat_map(|probe| gallery.iter().map(move |row| probe + row));
        self.searches.iter().zip(sums).map(|(distance, penalty)| distance + penalty).collect()
    }
}

/// The distances of a trial on each fold, with the cohort's penalties.
pub(crate) fn normalised(trials: &[Trial], folds: &[Fold], strengths: Strengths) -> FoldDistances {
    trials.iter().zip(folds).map(|(trial, fold)| trial.normalised(fold, strengths)).collect()
}
