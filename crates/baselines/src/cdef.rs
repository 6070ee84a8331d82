//! Lin and Tang, "Inter-modality face recognition", ECCV 2006.

use crosspose_core::{
    BlockMatrix, Fit, Fitted, Progress, Projection, Result, TrainingSet, Vectors, View, require_non_negative,
    weighted_gram,
};
use crosspose_linalg::{Eigen, Mat, gram_of, product};
use crosspose_search::{Euclidean, Search};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::multiview::{DEFAULT_RIDGE, Multiview, total_scatter};

/// Each sample is tied to this many nearest samples of its pose.
const NEIGHBOURS: usize = 5;

/// Common discriminant feature extraction. Over pairs from two poses, minimise the mean squared distance within an
/// identity, less `alpha` times that between identities, plus `beta` times that between neighbours in one pose. The
/// maps are orthonormal after whitening each pose.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cdef {
    /// The common space that the poses are mapped to.
    #[serde(flatten)]
    pub space: Multiview,
    /// Regularisation, relative to the mean variance.
    pub ridge: f64,
    /// The weight of separating identities.
    pub alpha: f64,
    /// The weight of local consistency.
    pub beta: f64,
}

impl Default for Cdef {
    fn default() -> Self {
        Self { space: Multiview::default(), ridge: DEFAULT_RIDGE, alpha: 1.0, beta: 0.1 }
    }
}

impl Fit for Cdef {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        self.space.check()?;
        require_non_negative("ridge", self.ridge)?;
        require_non_negative("alpha", self.alpha)?;
        require_non_negative("beta", self.beta)?;
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        self.check()?;
        self.space.fit(data, progress, |views, dimension| {
            let mut gain = separability(views, self.alpha);
            for (index, view) in views.iter().enumerate() {
                gain.add(index, index, -self.beta * 2.0 / views.len() as f64, neighbour_scatter(view).as_ref());
            }
            let total = total_scatter(views);
            let best =
                Eigen::generalised(gain.matrix(), total.matrix(), self.ridge * total.mean_variance(), dimension)?;
            Ok(gain.split(best.positive().vectors.as_ref()))
        })
    }
}

/// `alpha` times the mean squared distance of mismatched cross-pose pairs, less that of matched ones.
fn separability(views: &[&View], alpha: f64) -> BlockMatrix {
    let rows = |view: &View| view.identities.len() as f64;
    let pose_pairs = || (0..views.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let matched: f64 = pose_pairs().map(|(a, b)| views[a].pairs_with(views[b])).sum();
    let mismatched = pose_pairs().map(|(a, b)| rows(views[a]) * rows(views[b])).sum::<f64>() - matched;
    // Weigh every pair as mismatched, then correct the matched ones. Over all pairs, centred views have no cross term.
    let (every, correction) = (alpha / mismatched.max(1.0), alpha / mismatched.max(1.0) + 1.0 / matched);
    let mut gain = BlockMatrix::zeros(views.iter().copied());
    for (a, b) in pose_pairs() {
        gain.add(a, b, correction, product(views[a].classes.sums.transpose(), views[b].classes.sums.as_ref()).as_ref());
    }
    for (a, view) in views.iter().enumerate() {
        let others = || views.iter().enumerate().filter(|(b, _)| *b != a).map(|(_, other)| other);
        let partners = |row: usize| others().map(|other| other.classes.counts[view.identities[row]]).sum();
        let all: f64 = others().map(|other| rows(other)).sum();
        gain.add(a, a, every, weighted_gram(view.samples.as_ref(), |_| all).as_ref());
        gain.add(a, a, -correction, weighted_gram(view.samples.as_ref(), partners).as_ref());
    }
    gain
}

/// The mean of `(a - b)' (a - b)` over neighbours, weighted by `exp(-distance² / mean distance²)`.
fn neighbour_scatter(view: &View) -> Mat<f64> {
    let (x, samples) = (&view.samples, Vectors::from_f64(view.samples.as_ref()));
    let mut search = Search::new(&Euclidean, samples.rows(), NEIGHBOURS + 1);
    search.scan(samples.rows(), &(0..x.nrows() as u64).collect::<Vec<_>>());
    let mut edges = Vec::new();
    for (row, nearest) in search.finish().into_iter().enumerate() {
        // The nearest is the sample itself, or a copy of it.
        edges.extend(nearest[1..].iter().map(|other| (row, other.identity as usize, f64::from(other.distance))));
    }
    let scale = (edges.iter().map(|edge| edge.2).sum::<f64>() / edges.len() as f64).max(f64::MIN_POSITIVE);
    let roots: Vec<f64> = edges.iter().map(|edge| ((-edge.2 / scale).exp() / edges.len() as f64).sqrt()).collect();
    gram_of(edges.len(), x.ncols(), |i, j| roots[i] * (x[(edges[i].0, j)] - x[(edges[i].1, j)]))
}
