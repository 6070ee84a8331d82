//! Biswas, Aggarwal, Flynn and Bowyer, "Pose-robust recognition of low-resolution face images", 2013.

use crosspose_core::{
    Error, Fit, Fitted, LinearMap, Progress, Projection, Report, Result, TrainingSet, Vectors, require_at_least,
    require_non_negative, weighted_gram,
};
use crosspose_linalg::{
    Cholesky, Mat, MatRef, add_product, add_ridge, add_scaled, column_means, congruence, gather_rows, gram, product,
    scaled, trace,
};
use crosspose_search::{Euclidean, distances};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::frontal::FrontalPairs;

/// The number of samples whose distances are held at once.
const CHUNK_ROWS: usize = 1024;
/// Distances are kept to at most this many frontal views, so that time is linear in the samples.
const MAX_ANCHORS: usize = 256;

/// Multidimensional scaling: one map under which a non-frontal sample is as far from each frontal one as its own
/// frontal view would have been. Solved by iterative majorisation, from the identity map.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Mds {
    /// The number of principal components that the map works on.
    pub dimension: usize,
    /// The weight of pulling an identity's own samples together, next to 1 for keeping distances.
    pub alpha: f64,
    /// A penalty on the size of the map, relative to the mean variance of the pairs.
    pub ridge: f64,
    /// The number of majorisation steps.
    pub iterations: usize,
}

impl Default for Mds {
    fn default() -> Self {
        Self { dimension: 200, alpha: 1.0, ridge: 0.1, iterations: 20 }
    }
}

impl Fit for Mds {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        require_at_least("dimension", self.dimension, 1)?;
        require_non_negative("alpha", self.alpha)?;
        require_non_negative("ridge", self.ridge)?;
        require_at_least("iterations", self.iterations, 1)?;
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        self.check()?;
        let regions = data.regions()?;
        let pca = data.pca(self.dimension)?;
        let pairs = FrontalPairs::new(pca.project(data.samples()).as_ref(), data, &regions)?;
        let stress = Stress::new(pairs)?;
        let quadratic = stress.quadratic_part(self.alpha, self.ridge);
        let cholesky = Cholesky::new(quadratic.clone())?;

        let mut map = Mat::identity(pca.dimension(), pca.dimension());
        let mut objective = Vec::new();
        for iteration in 0..=self.iterations {
            progress.step("majorising", iteration, self.iterations + 1)?;
            let Majorisation { linear_part, other_terms } = stress.majorise(&map);
            objective.push(trace(congruence(quadratic.as_ref(), map.as_ref()).as_ref()) + other_terms);
            if iteration < self.iterations {
                map = cholesky.solve(linear_part.as_ref()); // the Guttman transform
            }
        }
        let report = Report { objective, ..Report::default() }
            .with("dimension", pca.dimension())
            .with("alpha", self.alpha)
            .with("ridge", self.ridge)
            .with("iterations", self.iterations);
        Ok(Fitted { model: Projection::Shared(LinearMap::after_pca(&pca, map.as_ref())?), report })
    }
}

/// The mean of `(q - d)²` over pairs of a non-frontal sample and an anchor. q is their distance under the map `W`, and
/// the target d is the distance from the sample's own frontal view to the anchor.
struct Stress {
    pairs: FrontalPairs,
    /// The frontal views that distances are measured to, as rows.
    anchors: Mat<f64>,
    /// `d²`, with a row for each frontal view and a column for each anchor.
    squared_targets: Vectors,
}

/// The parts of the stress that are not quadratic in `W`, at one `W`. Below, Δ is a pair's difference.
struct Majorisation {
    /// The mean of `(d / q) Δ' Δ W`, which is the linear coefficient of the quadratic that bounds the stress above.
    linear_part: Mat<f64>,
    /// The mean of `d² - 2 d q`.
    other_terms: f64,
}

impl Stress {
    fn new(pairs: FrontalPairs) -> Result<Self> {
        let frontal = Vectors::from_f64(pairs.frontal.as_ref());
        if frontal.rows().iter().all(|row| row == frontal.row(0)) {
            return Err(Error::NothingLearned);
        }
        let anchors = choose_anchors(&pairs.frontal);
        let squared_targets = squared_distances(&pairs.frontal, &anchors);
        Ok(Self { pairs, anchors, squared_targets })
    }

    /// `A` in the objective's term `trace(W' A W)`: the mean scatter of all pairs, the ridge, and `alpha` times the mean
    /// scatter of matched pairs.
    fn quadratic_part(&self, alpha: f64, ridge: f64) -> Mat<f64> {
        let FrontalPairs { frontal, others, mates } = &self.pairs;
        let width = others.ncols();
        let anchor_mean = column_means(self.anchors.as_ref());
        let other_mean = column_means(others.as_ref());
        let cross_terms =
            Mat::from_fn(width, width, |i, j| anchor_mean[i] * other_mean[j] + other_mean[i] * anchor_mean[j]);
        let mut scatter = weighted_gram(self.anchors.as_ref(), |_| 1.0 / self.anchors.nrows() as f64);
        add_scaled(scatter.as_mut(), 1.0 / others.nrows() as f64, gram(others.as_ref()).as_ref());
        add_scaled(scatter.as_mut(), -1.0, cross_terms.as_ref());

        let shift = ridge * trace(scatter.as_ref()) / width as f64;
        add_ridge(&mut scatter, shift);

        let mut matched_differences = gather_rows(frontal.as_ref(), mates);
        add_scaled(matched_differences.as_mut(), -1.0, others.as_ref());
        add_scaled(scatter.as_mut(), alpha / others.nrows() as f64, gram(matched_differences.as_ref()).as_ref());
        scatter
    }

    /// Majorises the stress at `map`, as SMACOF does.
    fn majorise(&self, map: &Mat<f64>) -> Majorisation {
        let anchors = self.anchors.as_ref();
        let mapped_anchors = product(anchors, map.as_ref());
        let mut linear_part = Mat::zeros(map.nrows(), map.ncols());
        let mut other_terms = 0.0;
        for (chunk, mates) in self.pairs.mates.chunks(CHUNK_ROWS).enumerate() {
            let samples = self.pairs.others.subrows(chunk * CHUNK_ROWS, mates.len());
            let mapped = product(samples, map.as_ref());
            let squared = squared_distances(&mapped, &mapped_anchors);
            let mut ratios = Mat::zeros(mates.len(), anchors.nrows());
            for anchor in 0..anchors.nrows() {
                for (row, &mate) in mates.iter().enumerate() {
                    let d = f64::from(self.squared_targets.row(mate)[anchor]).sqrt();
                    let q = f64::from(squared.row(row)[anchor]).sqrt();
                    other_terms += d * d - 2.0 * d * q;
                    ratios[(row, anchor)] = if q > 0.0 { d / q } else { 0.0 };
                }
            }
            // Σ ratio (a - b)' (a - b) W has a part from each end of the pairs.
            let from_samples = weighted_differences(&mapped, &mapped_anchors, ratios.as_ref());
            let from_anchors = weighted_differences(&mapped_anchors, &mapped, ratios.transpose());
            add_product(linear_part.as_mut(), 1.0, samples.transpose(), from_samples.as_ref());
            add_product(linear_part.as_mut(), 1.0, anchors.transpose(), from_anchors.as_ref());
        }
        let per_pair = 1.0 / (self.pairs.mates.len() * anchors.nrows()) as f64;
        Majorisation { linear_part: scaled(linear_part.as_ref(), per_pair), other_terms: other_terms * per_pair }
    }
}

/// Picks at most [`MAX_ANCHORS`] rows, evenly spaced in order of length so that the samples' order does not matter.
fn choose_anchors(frontal: &Mat<f64>) -> Mat<f64> {
    let lengths: Vec<f64> = frontal.row_iter().map(|row| row.norm_l2()).collect();
    let mut order: Vec<usize> = (0..lengths.len()).collect();
    order.sort_by(|&a, &b| lengths[a].total_cmp(&lengths[b]));
    let count = order.len().min(MAX_ANCHORS);
    let chosen: Vec<usize> = (0..count).map(|index| order[index * order.len() / count]).collect();
    gather_rows(frontal.as_ref(), &chosen)
}

/// The squared distance from each row of `a` to each row of `b`.
fn squared_distances(a: &Mat<f64>, b: &Mat<f64>) -> Vectors {
    distances(&Euclidean, Vectors::from_f64(a.as_ref()).rows(), Vectors::from_f64(b.as_ref()).rows())
}

/// The matrix whose row i is `Σ_j weights[i, j] (a_i - b_j)`.
fn weighted_differences(a: &Mat<f64>, b: &Mat<f64>, weights: MatRef<'_, f64>) -> Mat<f64> {
    let totals: Vec<f64> = weights.row_iter().map(|row| row.sum()).collect();
    let mut sums = Mat::from_fn(a.nrows(), a.ncols(), |i, j| totals[i] * a[(i, j)]);
    add_product(sums.as_mut(), -1.0, weights, b.as_ref());
    sums
}
