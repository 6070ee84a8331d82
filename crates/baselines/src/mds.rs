//! Biswas, Aggarwal, Flynn and Bowyer, "Pose-robust recognition of low-resolution face images", 2013.

use crosspose_core::{
    Error, Fit, Fitted, LinearMap, Progress, Projection, Report, Result, TrainingSet, Vectors, require_at_least,
    require_non_negative, weighted_gram,
};
use crosspose_linalg::{
    Cholesky, Mat, add_product, add_ridge, add_scaled, congruence, gather_rows, gram, product, scaled, trace,
};
use crosspose_search::{Euclidean, distances};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::frontal::FrontalPairs;

/// Rows whose distances are held at once.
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
        let alpha = self.alpha;
        let regions = data.regions()?;
        let pca = data.pca(self.dimension)?;
        let pairs = FrontalPairs::new(pca.project(data.samples()).as_ref(), data, &regions)?;
        let frontal = Vectors::from_f64(pairs.frontal.as_ref());
        if frontal.rows().iter().all(|row| row == frontal.row(0)) {
            return Err(Error::NothingLearned);
        }

        let anchors = anchors(&pairs.frontal);
        let targets = distances(&Euclidean, frontal.rows(), Vectors::from_f64(anchors.as_ref()).rows());
        let quadratic = self.quadratic_part(&pairs, &anchors, alpha);
        let solver = Cholesky::new(quadratic.clone())?;
        let (mut map, mut objective) = (Mat::identity(pca.dimension(), pca.dimension()), Vec::new());
        for iteration in 0..=self.iterations {
            progress.step("majorising", iteration, self.iterations + 1)?;
            let (pull, constant_and_linear) = majorise(&pairs, &anchors, &targets, &map);
            objective.push(trace(congruence(quadratic.as_ref(), map.as_ref()).as_ref()) + constant_and_linear);
            if iteration < self.iterations {
                map = solver.solve(pull.as_ref());
            }
        }
        let report = Report { objective, ..Report::default() }.with("dimension", pca.dimension()).with("alpha", alpha);
        let model = Projection::Shared(LinearMap::after_pca(&pca, map.as_ref())?);
        Ok(Fitted { model, report: report.with("ridge", self.ridge).with("iterations", self.iterations) })
    }
}

impl Mds {
    /// `A` in the objective's part `trace(W' A W)`: the mean scatter of all pairs, that of matched pairs, and the ridge.
    fn quadratic_part(
        &self,
        FrontalPairs { frontal, others, mates }: &FrontalPairs,
        anchors: &Mat<f64>,
        alpha: f64,
    ) -> Mat<f64> {
        let mean = |x: &Mat<f64>| crosspose_linalg::column_means(x.as_ref());
        let mut all = weighted_gram(anchors.as_ref(), |_| 1.0 / anchors.nrows() as f64);
        add_scaled(all.as_mut(), 1.0 / others.nrows() as f64, gram(others.as_ref()).as_ref());
        let (f, o) = (mean(anchors), mean(others));
        add_scaled(all.as_mut(), -1.0, Mat::from_fn(f.len(), f.len(), |i, j| f[i] * o[j] + o[i] * f[j]).as_ref());
        let shift = self.ridge * trace(all.as_ref()) / f.len() as f64;
        add_ridge(&mut all, shift);

        let mut apart = gather_rows(frontal.as_ref(), mates);
        add_scaled(apart.as_mut(), -1.0, others.as_ref());
        add_scaled(all.as_mut(), alpha / others.nrows() as f64, gram(apart.as_ref()).as_ref());
        all
    }
}

/// Evenly spaced in order of length, so that the order of the samples does not matter.
fn anchors(frontal: &Mat<f64>) -> Mat<f64> {
    let lengths: Vec<f64> = frontal.row_iter().map(|row| row.norm_l2()).collect();
    let (mut order, count) = ((0..lengths.len()).collect::<Vec<_>>(), lengths.len().min(MAX_ANCHORS));
    order.sort_by(|&a, &b| lengths[a].total_cmp(&lengths[b]));
    gather_rows(frontal.as_ref(), &(0..count).map(|index| order[index * order.len() / count]).collect::<Vec<_>>())
}

/// With q a pair's mapped distance and d its target: the mean of `(d / q) Δ' Δ W`, and the mean of `d² - 2 d q`.
fn majorise(
    FrontalPairs { others, mates, .. }: &FrontalPairs,
    anchors: &Mat<f64>,
    targets: &Vectors,
    map: &Mat<f64>,
) -> (Mat<f64>, f64) {
    let mapped_anchors = product(anchors.as_ref(), map.as_ref());
    let (mut pull, mut rest) = (Mat::zeros(map.nrows(), map.ncols()), 0.0);
    for (chunk, mates) in mates.chunks(CHUNK_ROWS).enumerate() {
        let others = others.subrows(chunk * CHUNK_ROWS, mates.len());
        let mapped = product(others, map.as_ref());
        let [a, b] = [&mapped, &mapped_anchors].map(|x| Vectors::from_f64(x.as_ref()));
        let apart = distances(&Euclidean, a.rows(), b.rows());
        let ratios = Mat::from_fn(mates.len(), anchors.nrows(), |i, c| {
            let (d, q) = (f64::from(targets.row(mates[i])[c]).sqrt(), f64::from(apart.row(i)[c]).sqrt());
            rest += d * d - 2.0 * d * q;
            if q > 0.0 { d / q } else { 0.0 }
        });
        // Σ ratio (a - b)' (a - b) W, as seen from each end of the pairs.
        let ends = [
            (others, &mapped, &mapped_anchors, ratios.as_ref()),
            (anchors.as_ref(), &mapped_anchors, &mapped, ratios.transpose()),
        ];
        for (x, own, opposite, ratios) in ends {
            let totals: Vec<f64> = ratios.row_iter().map(|row| row.sum()).collect();
            let mut force = Mat::from_fn(own.nrows(), own.ncols(), |i, j| totals[i] * own[(i, j)]);
            add_product(force.as_mut(), -1.0, ratios, opposite.as_ref());
            add_product(pull.as_mut(), 1.0, x.transpose(), force.as_ref());
        }
    }
    let share = 1.0 / (mates.len() * anchors.nrows()) as f64;
    (scaled(pull.as_ref(), share), rest * share)
}
