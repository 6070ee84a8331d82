//! Confidence intervals by the cluster bootstrap.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

const RESAMPLES: u64 = 1000;

/// The sum and the number of some values.
#[derive(Clone, Copy, Default)]
struct Total {
    sum: f64,
    count: usize,
}

/// A 95% percentile bootstrap interval for the mean of `(identity, value)`. Whole identities are resampled, since the
/// probes of one identity succeed or fail together.
pub(crate) fn interval_by_identity(values: impl Iterator<Item = (usize, f64)>) -> [f64; 2] {
    let mut totals: BTreeMap<usize, Total> = BTreeMap::new();
    for (identity, value) in values {
        let total = totals.entry(identity).or_default();
        total.sum += value;
        total.count += 1;
    }
    // Sorted, so that how identities are numbered makes no difference.
    let mut totals: Vec<Total> = totals.into_values().collect();
    totals.sort_by(|a, b| a.sum.total_cmp(&b.sum).then(a.count.cmp(&b.count)));
    let resampled_mean = |seed| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut all = Total::default();
        for _ in &totals {
            let drawn = totals[random.random_range(0..totals.len())];
            all.sum += drawn.sum;
            all.count += drawn.count;
        }
        all.sum / all.count as f64
    };
    let mut means: Vec<f64> = (0..RESAMPLES).into_par_iter().map(resampled_mean).collect();
    means.sort_by(f64::total_cmp);
    let tail = means.len() / 40;
    [means[tail], means[means.len() - 1 - tail]]
}
