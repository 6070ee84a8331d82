//! Training samples in an order that depends on their content alone.
//!
//! Folds and subsamples are drawn by position, so neither the order in which samples came nor their identities' names
//! can change a model. The order comes from a continuous function of the features, so rounding leaves it as it is,
//! unless two samples all but tie.

use crosspose_core::{TrainingSet, Vectors};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A training set in canonical order. Each identity's rows are consecutive.
pub(crate) struct CanonicalSet {
    pub features: Vectors,
    /// Each row's identity, rising from 0.
    pub identities: Vec<usize>,
    /// Each row's pose in degrees, if poses were given.
    pub poses: Option<Vec<f64>>,
    /// Each row's pose region, if poses can be grouped.
    pub regions: Option<Vec<usize>>,
}

impl CanonicalSet {
    pub fn new(data: &TrainingSet<'_>) -> Self {
        let features = Vectors::from_f64(data.samples());
        let keys = random_projections(&features);
        let pose = |row: usize| data.poses().map_or(0.0, |poses| poses[row]);

        let mut groups = vec![Vec::new(); data.identity_count()];
        for (row, &identity) in data.identities().iter().enumerate() {
            groups[identity].push(row);
        }
        for rows in &mut groups {
            rows.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]).then(pose(a).total_cmp(&pose(b))));
        }
        let median_key = |rows: &[usize]| keys[rows[rows.len() / 2]];
        groups.sort_by(|a, b| median_key(a).total_cmp(&median_key(b)).then(a.len().cmp(&b.len())));

        // Shuffled, so that a run of identities or of rows is a fair sample and not one end of the projection.
        let (mut order, mut identities) = (Vec::new(), Vec::new());
        for (identity, group) in permutation(groups.len(), 0).into_iter().enumerate() {
            let rows = &groups[group];
            order.extend(permutation(rows.len(), identity + 1).into_iter().map(|index| rows[index]));
            identities.resize(order.len(), identity);
        }
        let regions = data.regions().ok().map(|regions| {
            let of_rows = regions.of_rows();
            order.iter().map(|&row| of_rows[row]).collect()
        });
        Self {
            features: features.rows().select(&order),
            identities,
            poses: data.poses().map(|poses| order.iter().map(|&row| poses[row]).collect()),
            regions,
        }
    }

    /// The number of every row.
    pub fn all_rows(&self) -> Vec<usize> {
        (0..self.identities.len()).collect()
    }

    /// Splits `rows`, in which each identity's are consecutive, by identity.
    pub fn by_identity<'a>(&'a self, rows: &'a [usize]) -> impl Iterator<Item = &'a [usize]> {
        rows.chunk_by(|&a, &b| self.identities[a] == self.identities[b])
    }

    /// The identity of each of `rows`.
    pub fn identities_of(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&row| self.identities[row]).collect()
    }
}

fn hash(index: usize, seed: usize) -> u64 {
    xxh3_64_with_seed(&(index as u64).to_le_bytes(), seed as u64)
}

/// Each row's projection on one fixed random direction.
fn random_projections(features: &Vectors) -> Vec<f64> {
    let direction: Vec<f64> = (0..features.width()).map(|j| hash(j, 0) as f64 / u64::MAX as f64 - 0.5).collect();
    let project = |row: &[f32]| row.iter().zip(&direction).map(|(&value, weight)| f64::from(value) * weight).sum();
    features.rows().values().par_chunks(features.width()).map(project).collect()
}

/// The indices below `count`, in a random order that `seed` fixes.
fn permutation(count: usize, seed: usize) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..count).collect();
    indices.sort_by_cached_key(|&index| hash(index, seed));
    indices
}
