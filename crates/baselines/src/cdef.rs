//! Lin and Tang, "Inter-modality face recognition", ECCV 2006.

use crosspose_core::{
    BlockMatrix, Fit, Fitted, Progress, Projection, Result, TrainingSet, Vectors, View, cross_pose_products,
    require_non_negative, weighted_gram,
};
use crosspose_linalg::{Eigen, Mat, gram_of};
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
            let mut objective = separability(views, self.alpha);
            let locality_weight = self.beta * 2.0 / views.len() as f64;
            for (index, view) in views.iter().enumerate() {
                objective.add(index, index, -locality_weight, neighbour_scatter(view).as_ref());
            }
            let total = total_scatter(views);
            let shift = self.ridge * total.mean_variance();
            let eigen = Eigen::generalised(objective.matrix(), total.matrix(), shift, dimension)?.positive();
            Ok(objective.split(eigen.vectors.as_ref()))
        })
    }
}

/// `alpha` times the mean squared distance of mismatched cross-pose pairs, less that of matched ones.
fn separability(views: &[&View], alpha: f64) -> BlockMatrix {
    let sample_count = |view: &View| view.identities.len() as f64;
    let pose_pairs = || (0..views.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
    let all_pairs: f64 = pose_pairs().map(|(a, b)| sample_count(views[a]) * sample_count(views[b])).sum();
    let matched_pairs: f64 = pose_pairs().map(|(a, b)| views[a].pairs_with(views[b])).sum();
    // Weigh every pair as mismatched, then correct the matched ones. Over all pairs, centred views have no cross term.
    let mismatched_weight = alpha / (all_pairs - matched_pairs).max(1.0);
    let correction = mismatched_weight + 1.0 / matched_pairs;

    let (cross_products, self_products) = cross_pose_products(views);
    let total_samples: f64 = views.iter().map(|view| sample_count(view)).sum();
    let mut form = BlockMatrix::zeros(views.iter().copied());
    for (a, view) in views.iter().enumerate() {
        let in_other_views = total_samples - sample_count(view);
        form.add(a, a, mismatched_weight, weighted_gram(view.samples.as_ref(), |_| in_other_views).as_ref());
    }
    form.add_all(correction, &cross_products);
    form.add_all(-correction, &self_products);
    form
}

/// An edge of the nearest-neighbour graph, between two rows of a view.
struct Edge {
    from: usize,
    to: usize,
    squared_length: f64,
}

/// The mean of `(a - b)' (a - b)` over neighbours, weighted by the heat kernel `exp(-distance² / mean distance²)`.
fn neighbour_scatter(view: &View) -> Mat<f64> {
    let edges = neighbour_graph(view);
    let count = edges.len() as f64;
    let bandwidth = (edges.iter().map(|edge| edge.squared_length).sum::<f64>() / count).max(f64::MIN_POSITIVE);
    let weight = |edge: &Edge| (-edge.squared_length / bandwidth).exp() / count;
    let root_weights: Vec<f64> = edges.iter().map(|edge| weight(edge).sqrt()).collect();
    let x = &view.samples;
    gram_of(edges.len(), x.ncols(), |i, j| root_weights[i] * (x[(edges[i].from, j)] - x[(edges[i].to, j)]))
}

/// An edge from each sample to each of its [`NEIGHBOURS`] nearest.
fn neighbour_graph(view: &View) -> Vec<Edge> {
    let samples = Vectors::from_f64(view.samples.as_ref());
    let row_numbers: Vec<u64> = (0..samples.len() as u64).collect();
    let mut search = Search::new(&Euclidean, samples.rows(), NEIGHBOURS + 1);
    search.scan(samples.rows(), &row_numbers);
    let mut edges = Vec::new();
    for (from, nearest) in search.finish().into_iter().enumerate() {
        // The nearest is the sample itself, or a copy of it.
        for neighbour in &nearest[1..] {
            edges.push(Edge { from, to: neighbour.identity as usize, squared_length: neighbour.distance.into() });
        }
    }
    edges
}
