use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

const RESAMPLES: u64 = 1000;

/// A 95% percentile bootstrap interval for the mean of `(identity, value)`. Whole identities are resampled, since the
/// probes of one identity succeed or fail together.
pub(crate) fn interval_by_identity(values: impl Iterator<Item = (usize, f64)>) -> [f64; 2] {
    let mut totals: BTreeMap<usize, (f64, f64)> = BTreeMap::new();
    for (identity, value) in values {
        let (sum, count) = totals.entry(identity).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    // Sorted, so that how identities are numbered makes no difference.
    let mut totals: Vec<(f64, f64)> = totals.into_values().collect();
    totals.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let resample = |seed| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let drawn = totals.iter().map(|_| totals[random.random_range(0..totals.len())]);
        let (sum, count) = drawn.fold((0.0, 0.0), |total, one| (total.0 + one.0, total.1 + one.1));
        sum / count
    };
    let mut means: Vec<f64> = (0..RESAMPLES).into_par_iter().map(resample).collect();
    means.sort_by(f64::total_cmp);
    [means[means.len() / 40], means[means.len() - 1 - means.len() / 40]]
}
