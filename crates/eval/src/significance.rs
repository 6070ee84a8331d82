//! Whether one method is really better than another on the same probes or pairs.
//!
//! The test is a sign-flip randomisation test on whole identities, since the probes of one identity succeed or fail
//! together. Each difference is studentised, and compared with the largest among all pairs of methods: Westfall and
//! Young's single-step max-T (1993). That corrects both for the number of methods and for picking the best afterwards.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::Serialize;

/// With the observed signs, there are 10,000 in all. The least p-value is therefore 0.0001.
const RESAMPLES: u64 = 9999;

/// Whether a method got one probe or pair right.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hit {
    /// The identity of the probe, or of the pair's first sample.
    pub identity: usize,
    /// Whether the probe's identity was ranked first, or the pair was decided correctly.
    pub is_right: bool,
}

/// A method's comparison with the best one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PairedTest {
    /// The best method's name.
    pub against: String,
    /// How far this method's rank-1, or pair accuracy, is below the best one's.
    pub deficit: f64,
    /// The two-sided p-value, corrected for all comparisons among the methods.
    pub p_value: f64,
}

/// Tests each named method against the one with the most hits, which itself gets None. So do all of them, unless they
/// were tried on the same identities in the same order.
pub fn paired_tests(methods: &[(&str, &[Hit])]) -> Vec<Option<PairedTest>> {
    let Some(&(_, first)) = methods.first() else { return Vec::new() };
    let identities = |hits: &[Hit]| hits.iter().map(|hit| hit.identity).collect::<Vec<_>>();
    if first.is_empty() || methods.iter().any(|(_, hits)| identities(hits) != identities(first)) {
        return vec![None; methods.len()];
    }
    let counts = HitCounts::new(methods);
    let totals = counts.signed_totals(|| 1.0);
    let best = (0..methods.len()).rev().max_by(|&a, &b| totals[a].total_cmp(&totals[b])).unwrap_or(0);
    let maxima: Vec<f64> = (0..RESAMPLES).into_par_iter().map(|seed| counts.resampled_maximum(seed)).collect();
    let test = |method: usize| {
        let observed = counts.statistic(&totals, best, method);
        let as_extreme = maxima.iter().filter(|&&maximum| maximum >= observed).count();
        PairedTest {
            against: methods[best].0.into(),
            deficit: (totals[best] - totals[method]) / first.len() as f64,
            p_value: (as_extreme + 1) as f64 / (RESAMPLES + 1) as f64,
        }
    };
    (0..methods.len()).map(|method| (method != best).then(|| test(method))).collect()
}

/// Each method's number of hits on each identity.
struct HitCounts {
    /// A row for each identity, with a count for each method.
    rows: Vec<Vec<f64>>,
    /// For each two methods, the standard deviation of the difference of their totals under random signs.
    deviations: Vec<Vec<f64>>,
}

impl HitCounts {
    fn new(methods: &[(&str, &[Hit])]) -> Self {
        let mut by_identity: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
        for (method, (_, hits)) in methods.iter().enumerate() {
            for hit in hits.iter().filter(|hit| hit.is_right) {
                by_identity.entry(hit.identity).or_insert_with(|| vec![0; methods.len()])[method] += 1;
            }
        }
        // An identity on which all methods agree adds nothing to any difference.
        let mut rows: Vec<Vec<u32>> = by_identity.into_values().collect();
        rows.retain(|row| row.iter().any(|&count| count != row[0]));
        // Sorted, so that how identities are numbered makes no difference.
        rows.sort();
        let rows: Vec<Vec<f64>> = rows.into_iter().map(|row| row.into_iter().map(f64::from).collect()).collect();
        let deviation = |a: usize, b: usize| rows.iter().map(|row| (row[a] - row[b]).powi(2)).sum::<f64>().sqrt();
        let deviations = (0..methods.len()).map(|a| (0..methods.len()).map(|b| deviation(a, b)).collect()).collect();
        Self { rows, deviations }
    }

    /// Each method's total, with every identity's counts multiplied by the next sign.
    fn signed_totals(&self, mut next_sign: impl FnMut() -> f64) -> Vec<f64> {
        let mut totals = vec![0.0; self.deviations.len()];
        for row in &self.rows {
            let sign = next_sign();
            totals.iter_mut().zip(row).for_each(|(total, count)| *total += sign * count);
        }
        totals
    }

    /// The studentised difference between two methods' totals.
    fn statistic(&self, totals: &[f64], a: usize, b: usize) -> f64 {
        let deviation = self.deviations[a][b];
        if deviation > 0.0 { (totals[a] - totals[b]).abs() / deviation } else { 0.0 }
    }

    /// The largest statistic among all pairs of methods, under one draw of random signs.
    fn resampled_maximum(&self, seed: u64) -> f64 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let totals = self.signed_totals(|| if random.random() { 1.0 } else { -1.0 });
        let pairs = (0..totals.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
        pairs.map(|(a, b)| self.statistic(&totals, a, b)).fold(0.0, f64::max)
    }
}
