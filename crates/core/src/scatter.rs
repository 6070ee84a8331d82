//! Sums over all pairs of samples, in time linear in the samples.

use crosspose_linalg::{Mat, MatRef, add_scaled, column_means, gram_of, scaled, tabulate};
use rayon::prelude::*;

use crate::training::TrainingSet;

/// The fewest values that are worth summing on a thread of their own.
const VALUES_PER_TASK: usize = 1 << 16;

/// Each identity's sample count and sum.
#[derive(Debug, Clone)]
pub struct ClassSums {
    /// A count for each identity; 0 if it has no sample here.
    pub counts: Vec<f64>,
    /// The sum of each identity's samples, as a row.
    pub sums: Mat<f64>,
}

impl ClassSums {
    /// Sums the rows of `x` by identity. Identities are numbers below `identity_count`.
    pub fn new(x: MatRef<'_, f64>, identities: &[usize], identity_count: usize) -> Self {
        let mut counts = vec![0.0; identity_count];
        identities.iter().for_each(|&identity| counts[identity] += 1.0);
        let mut sums = Mat::zeros(identity_count, x.ncols());
        let columns = sums.par_col_iter_mut().zip(x.par_col_iter()).with_min_len(VALUES_PER_TASK / x.nrows().max(1));
        columns.for_each(|(mut sums, column)| {
            identities.iter().zip(column.iter()).for_each(|(&identity, value)| sums[identity] += value)
        });
        Self { counts, sums }
    }

    /// Each identity's mean; zeros if it has no sample.
    pub fn means(&self) -> Mat<f64> {
        tabulate(self.sums.nrows(), self.sums.ncols(), |c, j| self.sums[(c, j)] / self.counts[c].max(1.0))
    }

    /// The between-identity scatter: `Σ weight(count) (mean - centre)' (mean - centre)` over the identities.
    pub fn between(&self, centre: &[f64], weight: impl Fn(f64) -> f64) -> Mat<f64> {
        let means = self.means();
        let root_weights: Vec<f64> = self.counts.iter().map(|&count| weight(count).sqrt()).collect();
        gram_of(means.nrows(), means.ncols(), |c, j| root_weights[c] * (means[(c, j)] - centre[j]))
    }

    /// The within-identity scatter: `Σ weight(count) (x - mean)' (x - mean)` over the rows that these sums came from.
    pub fn within(&self, x: MatRef<'_, f64>, identities: &[usize], weight: impl Fn(f64) -> f64) -> Mat<f64> {
        let means = self.means();
        let root_weights: Vec<f64> = self.counts.iter().map(|&count| weight(count).sqrt()).collect();
        gram_of(x.nrows(), x.ncols(), |i, j| root_weights[identities[i]] * (x[(i, j)] - means[(identities[i], j)]))
    }
}

/// `Σ weight(row) x' x` over the rows of `x`.
pub fn weighted_gram(x: MatRef<'_, f64>, weight: impl Fn(usize) -> f64) -> Mat<f64> {
    let root_weights: Vec<f64> = (0..x.nrows()).map(|row| weight(row).sqrt()).collect();
    gram_of(x.nrows(), x.ncols(), |i, j| root_weights[i] * x[(i, j)])
}

/// `Σ (a - b)' (a - b)` over pairs of samples, apart for pairs of one identity and pairs of two.
#[derive(Debug, Clone)]
pub struct PairScatter {
    /// The sum over pairs of one identity.
    pub matched: Mat<f64>,
    /// The number of pairs of one identity.
    pub matched_pairs: f64,
    /// The sum over pairs of two identities.
    pub mismatched: Mat<f64>,
    /// The number of pairs of two identities.
    pub mismatched_pairs: f64,
}

impl PairScatter {
    /// Sums over every unordered pair of training samples.
    pub fn new(data: &TrainingSet<'_>) -> Self {
        Self::of_rows(data.samples(), data.identities(), data.identity_count())
    }

    /// Sums over every unordered pair of rows. Identities are numbers below `identity_count`.
    pub fn of_rows(x: MatRef<'_, f64>, identities: &[usize], identity_count: usize) -> Self {
        let classes = ClassSums::new(x, identities, identity_count);
        let mut total = classes.within(x, identities, |_| 1.0);
        // The pairs among n rows sum to n times their scatter, so equal counts need no second pass over the rows.
        let count = identities.first().map_or(0.0, |&identity| classes.counts[identity]);
        let matched = if classes.counts.iter().all(|&other| other == count || other == 0.0) {
            scaled(total.as_ref(), count)
        } else {
            classes.within(x, identities, |count| count)
        };
        add_scaled(total.as_mut(), 1.0, classes.between(&column_means(x), |count| count).as_ref());
        Self::from_total(matched, total.as_ref(), &classes.counts)
    }

    /// Derives the mismatched sum from the matched one, the total scatter and each identity's sample count.
    pub fn from_total(matched: Mat<f64>, total: MatRef<'_, f64>, counts: &[f64]) -> Self {
        let pairs = |count: f64| count * (count - 1.0) / 2.0;
        let rows: f64 = counts.iter().sum();
        let matched_pairs: f64 = counts.iter().map(|&count| pairs(count)).sum();
        let mut mismatched = scaled(total, rows);
        add_scaled(mismatched.as_mut(), -1.0, matched.as_ref());
        Self { matched, matched_pairs, mismatched, mismatched_pairs: pairs(rows) - matched_pairs }
    }

    /// Sums over the given pairs of rows alone.
    ///
    /// # Panics
    /// If a pair names a row that `x` does not have.
    pub fn of_pairs(x: MatRef<'_, f64>, matched: &[[usize; 2]], mismatched: &[[usize; 2]]) -> Self {
        let sum =
            |pairs: &[[usize; 2]]| gram_of(pairs.len(), x.ncols(), |i, j| x[(pairs[i][0], j)] - x[(pairs[i][1], j)]);
        Self {
            matched: sum(matched),
            matched_pairs: matched.len() as f64,
            mismatched: sum(mismatched),
            mismatched_pairs: mismatched.len() as f64,
        }
    }

    /// Leaves out the pairs of `part`, which must all be among these.
    pub fn remove(&mut self, part: &Self) {
        add_scaled(self.matched.as_mut(), -1.0, part.matched.as_ref());
        add_scaled(self.mismatched.as_mut(), -1.0, part.mismatched.as_ref());
        self.matched_pairs -= part.matched_pairs;
        self.mismatched_pairs -= part.mismatched_pairs;
    }
}
