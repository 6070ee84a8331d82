//! Weights for distances, by multinomial logistic regression on an open-set search.
//!
//! Each validation probe is searched twice. With its mate in the gallery, the right answer is the mate. Without it,
//! the probe is a stranger and the right answer is nobody. The odds of a gallery row are `exp(-Σ weight distance)`, and
//! those of nobody are `exp(-threshold)`, with one threshold for all probes. So the loss asks for a good ranking and
//! for distances that mean the same from probe to probe, as verification needs.
//!
//! The loss is smooth where rank-1 is not: it tells channels apart when they all get every probe right, and a few
//! probes cannot swing it.

use crosspose_core::Result;
use crosspose_linalg::{Cholesky, Mat};

use crate::folds::{Fold, FoldDistances};

const MAX_NEWTON_STEPS: usize = 30;
const MAX_HALVINGS: i32 = 8;
/// Newton's method stops once a step lowers the loss by less.
const TOLERANCE: f64 = 1e-5;
/// The sum of the weights, and the threshold, that Newton's method starts from.
const START: (f64, f64) = (5.0, 7.5);
/// The L2 penalty on the threshold, which only keeps the Hessian positive definite.
const THRESHOLD_PENALTY: f64 = 1e-7;

/// The weights that fit best, and how well.
pub(crate) struct Fusion {
    /// A weight for each set of distances; none is negative.
    pub weights: Vec<f64>,
    /// The mean negative log likelihood, with its penalty.
    pub loss: f64,
}

/// Fits the weights by a projected Newton method. The L2 `penalty` spreads them over channels that are about as good
/// as each other.
pub(crate) fn fuse(channels: &[FoldDistances], folds: &[Fold], penalty: f64) -> Result<Fusion> {
    let regression = Regression::new(channels, folds, penalty);
    let mut parameters = vec![START.0 / channels.len() as f64; channels.len()];
    parameters.push(START.1);
    let mut current = regression.objective(&parameters);
    for _ in 0..MAX_NEWTON_STEPS {
        let step = current.newton_step(&parameters)?;
        let try_step = |halvings: i32| {
            let length = 0.5f64.powi(halvings);
            let moved: Vec<f64> =
                parameters.iter().zip(&step).map(|(at, step)| (at - length * step).max(0.0)).collect();
            let objective = regression.objective(&moved);
            (objective.loss < current.loss).then_some((moved, objective))
        };
        let Some((moved, next)) = (0..MAX_HALVINGS).find_map(try_step) else { break };
        let decrease = current.loss - next.loss;
        parameters = moved;
        current = next;
        if decrease < TOLERANCE {
            break;
        }
    }
    parameters.truncate(channels.len());
    Ok(Fusion { weights: parameters, loss: current.loss })
}

/// The regression's data. Its parameters are the channels' weights and then the threshold.
struct Regression {
    /// For each probe, a row of covariates for each answer: its mate first, then the impostors, and nobody last.
    probes: Vec<Vec<f64>>,
    /// The L2 penalty on each parameter.
    penalties: Vec<f64>,
}

impl Regression {
    fn new(channels: &[FoldDistances], folds: &[Fold], penalty: f64) -> Self {
        let mut probes = Vec::new();
        for (index, fold) in folds.iter().enumerate() {
            let size = fold.gallery.len();
            for (probe, &mate) in fold.mates.iter().enumerate() {
                let mut answers = Vec::with_capacity((size + 1) * (channels.len() + 1));
                for row in (mate..size).chain(0..mate) {
                    answers.extend(channels.iter().map(|distances| f64::from(distances[index][probe * size + row])));
                    answers.push(0.0);
                }
                answers.extend(channels.iter().map(|_| 0.0));
                answers.push(1.0);
                probes.push(answers);
            }
        }
        let mut penalties = vec![penalty; channels.len()];
        penalties.push(THRESHOLD_PENALTY);
        Self { probes, penalties }
    }

    fn objective(&self, parameters: &[f64]) -> Objective {
        let count = parameters.len();
        let mut objective = Objective {
            loss: parameters.iter().zip(&self.penalties).map(|(value, penalty)| penalty * value * value).sum(),
            gradient: parameters.iter().zip(&self.penalties).map(|(value, penalty)| 2.0 * penalty * value).collect(),
            hessian: Mat::from_fn(count, count, |a, b| if a == b { 2.0 * self.penalties[a] } else { 0.0 }),
        };
        let share = 0.5 / self.probes.len() as f64;
        for answers in &self.probes {
            let (mate, without_mate) = answers.split_at(count);
            let nobody = &answers[answers.len() - count..];
            objective.add_search(parameters, answers, mate, share);
            objective.add_search(parameters, without_mate, nobody, share);
        }
        objective
    }
}

/// The loss and its derivatives at one point.
struct Objective {
    loss: f64,
    gradient: Vec<f64>,
    /// Only the lower triangle is filled.
    hessian: Mat<f64>,
}

impl Objective {
    /// Adds `share` of the cross-entropy of one search, whose `answers` are rows of covariates that include `right`.
    fn add_search(&mut self, parameters: &[f64], answers: &[f64], right: &[f64], share: f64) {
        let count = parameters.len();
        let cost = |answer: &[f64]| answer.iter().zip(parameters).map(|(x, weight)| x * weight).sum::<f64>();
        let costs: Vec<f64> = answers.chunks_exact(count).map(cost).collect();
        let least = costs.iter().copied().fold(f64::INFINITY, f64::min);
        let odds: Vec<f64> = costs.iter().map(|cost| (least - cost).exp()).collect();
        let total: f64 = odds.iter().sum();
        let weighted = || odds.iter().zip(answers.chunks_exact(count));
        let means: Vec<f64> =
            (0..count).map(|a| weighted().map(|(odds, x)| odds * x[a]).sum::<f64>() / total).collect();

        self.loss += share * (cost(right) - least + total.ln());
        for a in 0..count {
            self.gradient[a] += share * (right[a] - means[a]);
            for b in 0..=a {
                let scatter: f64 = weighted().map(|(odds, x)| odds * (x[a] - means[a]) * (x[b] - means[b])).sum();
                self.hessian[(a, b)] += share * scatter / total;
            }
        }
    }

    /// What Newton's method subtracts from `parameters`. One that is 0 and would turn negative stays.
    fn newton_step(&self, parameters: &[f64]) -> Result<Vec<f64>> {
        let count = parameters.len();
        let is_free = |a: usize| parameters[a] > 0.0 || self.gradient[a] < 0.0;
        let hessian =
            Mat::from_fn(
                count,
                count,
                |a, b| if a == b || (is_free(a) && is_free(b)) { self.hessian[(a, b)] } else { 0.0 },
            );
        let gradient = Mat::from_fn(count, 1, |a, _| if is_free(a) { self.gradient[a] } else { 0.0 });
        Ok(Cholesky::new(hessian)?.solve(gradient.as_ref()).col(0).iter().copied().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Forty probes against a gallery of five.
    fn folds() -> [Fold; 1] {
        let mates = (0..40).map(|probe| probe % 5).collect();
        [Fold { gallery: vec![0; 5], probes: vec![0; 40], mates, ..Fold::default() }]
    }

    /// Noisy distances, at which mates are nearer by `margin`.
    fn channel(seed: usize, margin: f32) -> FoldDistances {
        let distance = |i: usize| 2.0 + ((i * i * seed) as f32).sin() - if i / 5 % 5 == i % 5 { margin } else { 0.0 };
        vec![(0..200).map(distance).collect()]
    }

    #[test]
    fn the_weights_are_a_constrained_minimum_and_a_misleading_channel_gets_none() {
        let channels = [channel(1, 1.5), channel(2, 0.7), channel(3, -1.0)];
        let Fusion { weights, loss } = fuse(&channels, &folds(), 1e-3).unwrap();
        assert!(weights[0] > weights[1] && weights[1] > 0.0 && weights[2] == 0.0, "{weights:?}");

        let regression = Regression::new(&channels, &folds(), 1e-3);
        let at_best_threshold = |weights: &[f64]| {
            let at = |threshold: i32| regression.objective(&[weights, &[f64::from(threshold) / 50.0]].concat()).loss;
            (0..1000).map(at).fold(f64::INFINITY, f64::min)
        };
        assert!((at_best_threshold(&weights) - loss).abs() < 1e-4);
        for (index, change) in [(0, 0.1), (0, -0.1), (1, 0.1), (1, -0.1), (2, 0.1)] {
            let mut nudged = weights.clone();
            nudged[index] += change;
            assert!(at_best_threshold(&nudged) > loss);
        }
    }

    #[test]
    fn of_two_channels_that_rank_alike_the_one_that_verifies_wins() {
        let steady = channel(1, 1.5);
        let drifting = vec![steady[0].iter().enumerate().map(|(i, distance)| distance + (i / 5 % 7) as f32).collect()];
        let weights = fuse(&[steady, drifting], &folds(), 1e-3).unwrap().weights;
        assert!(weights[0] > 10.0 * weights[1], "{weights:?}");
    }
}
