//! Verification over listed pairs in folds, as LFW (Huang et al., 2007) and CFP (Sengupta et al., 2016) define it.

use serde::Serialize;

use crate::roc::Roc;
use crate::significance::Hit;

/// One pair, compared.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ScoredPair {
    /// The finite distance between its samples. None if either could not be acquired, which is an error at every
    /// threshold.
    pub distance: Option<f32>,
    /// Whether it is a genuine pair.
    pub same: bool,
    /// The caller's number for the identity of its first sample.
    pub identity: usize,
}

/// One fold's pairs, and the threshold that was chosen without them.
#[derive(Debug, Clone, PartialEq)]
pub struct PairFold {
    /// The pairs that are tested.
    pub pairs: Vec<ScoredPair>,
    /// Distances up to this are accepted. None if there were no other pairs to choose it on.
    pub threshold: Option<f64>,
}

/// The share of pairs that are decided correctly.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PairAccuracy {
    /// The mean over folds.
    pub accuracy: f64,
    /// The sample standard deviation over folds. None if there is one fold.
    pub accuracy_deviation: Option<f64>,
    /// The accuracy in each fold.
    pub accuracy_by_fold: Vec<f64>,
}

/// The threshold that decides most of `pairs` correctly, midway between two of their distances. Of several such, it is
/// the strictest. None unless both genuine and impostor pairs were acquired.
pub fn most_accurate_threshold(pairs: &[ScoredPair]) -> Option<f64> {
    let mut acquired: Vec<(f32, bool)> = pairs.iter().filter_map(|pair| Some((pair.distance?, pair.same))).collect();
    if acquired.iter().all(|&(_, same)| same) || acquired.iter().all(|&(_, same)| !same) {
        return None;
    }
    acquired.sort_by(|a, b| a.0.total_cmp(&b.0));
    // The gain is the number of right decisions, less that of rejecting every pair.
    let mut gain = 0i64;
    let mut best_gain = 0;
    let mut threshold = f64::NEG_INFINITY;
    for (index, &(distance, same)) in acquired.iter().enumerate() {
        gain += if same { 1 } else { -1 };
        let next = acquired.get(index + 1).map_or(f32::INFINITY, |pair| pair.0);
        if next > distance && gain > best_gain {
            best_gain = gain;
            threshold = (f64::from(distance) + f64::from(next)) / 2.0;
        }
    }
    Some(threshold)
}

impl PairFold {
    /// Whether each pair is decided correctly. None if there is no threshold.
    pub(crate) fn hits(&self) -> Option<Vec<Hit>> {
        let threshold = self.threshold?;
        let hit = |pair: &ScoredPair| Hit {
            identity: pair.identity,
            is_right: pair.distance.is_some_and(|distance| (f64::from(distance) <= threshold) == pair.same),
        };
        Some(self.pairs.iter().map(hit).collect())
    }

    /// A genuine pair that was not acquired is further than every other. Such an impostor pair is left out, since it
    /// would count as a right rejection.
    pub(crate) fn roc(&self) -> Option<Roc> {
        let of_kind = |same: bool| self.pairs.iter().filter(move |pair| pair.same == same);
        let genuine: Vec<f32> = of_kind(true).map(|pair| pair.distance.unwrap_or(f32::MAX)).collect();
        let impostor: Vec<f32> = of_kind(false).filter_map(|pair| pair.distance).collect();
        Roc::new(&genuine, &impostor)
    }
}

impl PairAccuracy {
    pub(crate) fn of(hits_by_fold: &[Vec<Hit>]) -> Self {
        let share_right = |hits: &Vec<Hit>| hits.iter().filter(|hit| hit.is_right).count() as f64 / hits.len() as f64;
        let accuracy_by_fold: Vec<f64> = hits_by_fold.iter().map(share_right).collect();
        let folds = accuracy_by_fold.len() as f64;
        let accuracy = accuracy_by_fold.iter().sum::<f64>() / folds;
        let squares: f64 = accuracy_by_fold.iter().map(|own| (own - accuracy).powi(2)).sum();
        let accuracy_deviation = (folds > 1.0).then(|| (squares / (folds - 1.0)).sqrt());
        Self { accuracy, accuracy_deviation, accuracy_by_fold }
    }
}
