//! Weights for distances, by the likelihood that each validation probe picks its mate.
//!
//! The likelihood is smooth where rank-1 is not, so it still tells candidates apart when they all get every probe
//! right, and a few probes cannot swing it.

use crosspose_core::Result;
use crosspose_linalg::{Cholesky, Mat};

use crate::folds::Fold;

const MAX_STEPS: usize = 30;

/// For each fold, each probe's distance to each gallery row.
pub(crate) type FoldDistances = Vec<Vec<f32>>;

pub(crate) struct Fusion {
    /// One for each set of distances; none is negative.
    pub weights: Vec<f64>,
    /// The mean negative log likelihood, with its penalty. Smaller is better.
    pub loss: f64,
}

struct Slope {
    loss: f64,
    gradient: Vec<f64>,
    curvature: Mat<f64>,
}

/// Fits `P(row) ∝ exp(-Σ weight distance)` by Newton's method. `penalty` on the squared weights spreads them over
/// candidates that are about as good as each other.
pub(crate) fn fuse(candidates: &[FoldDistances], folds: &[Fold], penalty: f64) -> Result<Fusion> {
    let mut weights = vec![5.0 / candidates.len() as f64; candidates.len()];
    let mut here = slope(candidates, folds, &weights, penalty);
    for _ in 0..MAX_STEPS {
        let free: Vec<usize> = (0..weights.len()).filter(|&c| weights[c] > 0.0 || here.gradient[c] < 0.0).collect();
        if free.is_empty() {
            break;
        }
        let curvature = Mat::from_fn(free.len(), free.len(), |a, b| here.curvature[(free[a], free[b])]);
        let step = Cholesky::new(curvature)?.solve(Mat::from_fn(free.len(), 1, |a, _| here.gradient[free[a]]).as_ref());
        let attempt = |halvings: i32| {
            let mut moved = weights.clone();
            free.iter()
                .enumerate()
                .for_each(|(a, &c)| moved[c] = (moved[c] - step[(a, 0)] * 0.5f64.powi(halvings)).max(0.0));
            let there = slope(candidates, folds, &moved, penalty);
            (there.loss < here.loss).then_some((moved, there))
        };
        let Some((moved, there)) = (0..8).find_map(attempt) else { break };
        let gained = here.loss - there.loss;
        (weights, here) = (moved, there);
        if gained < 1e-6 {
            break;
        }
    }
    Ok(Fusion { weights, loss: here.loss })
}

fn slope(candidates: &[FoldDistances], folds: &[Fold], weights: &[f64], penalty: f64) -> Slope {
    let (count, share) = (weights.len(), 1.0 / folds.iter().map(|fold| fold.probes.len()).sum::<usize>() as f64);
    let mut slope = Slope {
        loss: penalty * weights.iter().map(|weight| weight * weight).sum::<f64>(),
        gradient: weights.iter().map(|weight| 2.0 * penalty * weight).collect(),
        curvature: Mat::from_fn(count, count, |a, b| if a == b { 2.0 * penalty } else { 0.0 }),
    };
    for (index, fold) in folds.iter().enumerate() {
        let rows = fold.gallery.len();
        for (probe, &mate) in fold.mates.iter().enumerate() {
            let own: Vec<&[f32]> = candidates.iter().map(|all| &all[index][probe * rows..][..rows]).collect();
            let fused: Vec<f64> =
                (0..rows).map(|row| own.iter().zip(weights).map(|(d, w)| w * f64::from(d[row])).sum()).collect();
            let least = fused.iter().copied().fold(f64::INFINITY, f64::min);
            let odds: Vec<f64> = fused.iter().map(|distance| (least - distance).exp()).collect();
            let total: f64 = odds.iter().sum();
            let expect = |value: &dyn Fn(usize) -> f64| {
                odds.iter().enumerate().map(|(row, odds)| odds * value(row)).sum::<f64>() / total
            };
            let means: Vec<f64> = own.iter().map(|d| expect(&|row| d[row].into())).collect();
            slope.loss += share * (fused[mate] - least + total.ln());
            for a in 0..count {
                slope.gradient[a] += share * (f64::from(own[a][mate]) - means[a]);
                // The factorisation reads only the lower triangle.
                for b in 0..=a {
                    slope.curvature[(a, b)] += share
                        * expect(&|row| (f64::from(own[a][row]) - means[a]) * (f64::from(own[b][row]) - means[b]));
                }
            }
        }
    }
    slope
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_are_a_constrained_minimum_and_a_misleading_candidate_gets_none() {
        let folds = [Fold {
            train: Vec::new(),
            cohort_identities: Vec::new(),
            gallery: vec![0; 5],
            probes: vec![0; 40],
            mates: (0..40).map(|probe| probe % 5).collect(),
        }];
        let candidate = |seed: usize, hint: f32| {
            vec![
                (0..200).map(|i| ((i * i * seed) as f32).sin() - if i / 5 % 5 == i % 5 { hint } else { 0.0 }).collect(),
            ]
        };
        let candidates = [candidate(1, 1.5), candidate(2, 0.7), candidate(3, -1.0)];
        let Fusion { weights, loss } = fuse(&candidates, &folds, 1e-3).unwrap();
        assert!(weights[0] > weights[1] && weights[1] > 0.0 && weights[2] == 0.0, "{weights:?}");
        for (index, change) in [(0, 0.05), (0, -0.05), (1, 0.05), (1, -0.05), (2, 0.05)] {
            let mut nudged = weights.clone();
            nudged[index] += change;
            assert!(slope(&candidates, &folds, &nudged, 1e-3).loss > loss);
        }
    }
}
