//! Section 2.3: a KISSME metric for each set of subspaces.

use crosspose_core::{ClassSums, PairScatter, Result, TrainingSet};
use crosspose_linalg::{
    Mat, MatRef, add_product, add_scaled, congruence, gram, join_columns, product, psd_factor, scale_columns, scaled,
    tabulate,
};
use crosspose_metric::kissme_factor;
use rayon::prelude::*;

use crate::descriptor::{SetMetric, SubspaceSet};
use crate::params::Adpr;
use crate::subspaces::PoseSubspaces;

/// Cuts the path of subspaces into sets, and learns the metric of eq. 6-7 for each.
pub(crate) fn learn_metrics(
    path: Vec<Mat<f64>>,
    poses: &PoseSubspaces,
    data: &TrainingSet<'_>,
    params: &Adpr,
) -> Result<Vec<SubspaceSet>> {
    let metric = if params.concatenate { SetMetric::Concatenated } else { SetMetric::Pooled };
    // Projecting few samples costs less than transforming their scatter matrices.
    let are_few = poses.samples.nrows() <= 2 * poses.samples.ncols();
    let moments = (params.concatenate || !are_few).then(|| Moments::new(poses, data));
    let learn = |subspaces: Vec<Mat<f64>>| {
        let factor = match (&moments, metric) {
            (None, _) => kissme_factor(&pooled_scatter(poses, data, &subspaces), params.ridge)?,
            (Some(moments), SetMetric::Pooled) => kissme_factor(&moments.pooled(&subspaces), params.ridge)?,
            (Some(moments), SetMetric::Concatenated) => moments.concatenated_factor(&subspaces, params.ridge)?,
        };
        Ok(SubspaceSet { subspaces, metric, factor })
    };
    split_evenly(path, params.sets).into_par_iter().map(learn).collect()
}

/// The pair scatter of the samples' projections on all of `subspaces`, taken as so many more samples.
fn pooled_scatter(poses: &PoseSubspaces, data: &TrainingSet<'_>, subspaces: &[Mat<f64>]) -> PairScatter {
    let (rows, width) = poses.samples.shape();
    let samples = tabulate(rows, width, |i, j| poses.samples[(i, j)] + poses.mean[(0, j)]);
    let mut projections = Mat::zeros(subspaces.len() * rows, subspaces[0].ncols());
    for (index, subspace) in subspaces.iter().enumerate() {
        add_product(projections.as_mut().subrows_mut(index * rows, rows), 1.0, samples.as_ref(), subspace.as_ref());
    }
    PairScatter::of_rows(projections.as_ref(), &data.identities().repeat(subspaces.len()), data.identity_count())
}

/// At most `count` consecutive runs of `items`, whose lengths differ by at most one. The longer ones come first.
fn split_evenly<T>(items: Vec<T>, count: usize) -> Vec<Vec<T>> {
    let count = count.min(items.len());
    let (length, remainder) = (items.len() / count, items.len() % count);
    let mut items = items.into_iter();
    (0..count).map(|run| items.by_ref().take(length + usize::from(run < remainder)).collect()).collect()
}

/// All that the metrics need of the training samples, so that the rows are read once however many subspaces there are.
struct Moments {
    /// The mean sample, as a single row.
    mean: Mat<f64>,
    /// Each identity's count, and the sum of its centred samples.
    classes: ClassSums,
    pairs: PairScatter,
    /// `Σ x' x` over the centred samples.
    total: Mat<f64>,
}

impl Moments {
    fn new(poses: &PoseSubspaces, data: &TrainingSet<'_>) -> Self {
        let x = &poses.samples;
        let pairs = PairScatter::of_rows(x.as_ref(), data.identities(), data.identity_count());
        let mut total = scaled(pairs.matched.as_ref(), 1.0 / data.len() as f64);
        add_scaled(total.as_mut(), 1.0 / data.len() as f64, pairs.mismatched.as_ref());
        Self {
            mean: poses.mean.clone(),
            classes: ClassSums::new(x.as_ref(), data.identities(), data.identity_count()),
            pairs,
            total,
        }
    }

    /// [`pooled_scatter`] in closed form, with no pass over the samples.
    ///
    /// A projection differs from its identity's pooled mean in two ways that add up independently: as the sample
    /// differs from its identity's mean, and as the subspace differs from the set's mean subspace.
    fn pooled(&self, subspaces: &[Mat<f64>]) -> PairScatter {
        let k = subspaces.len() as f64;
        let (rows, m) = subspaces[0].shape();
        let counts = &self.classes.counts;
        let samples: f64 = counts.iter().sum();
        // Each identity's sum before centring.
        let mut sums = self.classes.sums.clone();
        add_product(sums.as_mut(), 1.0, MatRef::from_column_major_slice(counts, counts.len(), 1), self.mean.as_ref());
        let mut mean_subspace = Mat::zeros(rows, m);
        subspaces.iter().for_each(|subspace| add_scaled(mean_subspace.as_mut(), 1.0 / k, subspace.as_ref()));

        let (mut matched, mut total) = (Mat::zeros(m, m), Mat::zeros(m, m));
        for subspace in subspaces {
            let mut offset = subspace.clone();
            add_scaled(offset.as_mut(), -1.0, mean_subspace.as_ref());
            let offset_scatter = |x: &Mat<f64>| gram(product(x.as_ref(), offset.as_ref()).as_ref());
            add_scaled(matched.as_mut(), k, congruence(self.pairs.matched.as_ref(), subspace.as_ref()).as_ref());
            add_scaled(matched.as_mut(), k, offset_scatter(&sums).as_ref());
            add_scaled(total.as_mut(), 1.0, congruence(self.total.as_ref(), subspace.as_ref()).as_ref());
            add_scaled(total.as_mut(), samples, offset_scatter(&self.mean).as_ref());
        }
        PairScatter::from_total(matched, total.as_ref(), &counts.iter().map(|count| count * k).collect::<Vec<_>>())
    }

    /// KISSME on the joined projections, solved in the few directions that they can vary in.
    fn concatenated_factor(&self, subspaces: &[Mat<f64>], ridge: f64) -> Result<Mat<f64>> {
        // With joined = thin Q' and Q orthonormal, `thin` gives the same inner products from fewer columns.
        let joined = join_columns(subspaces);
        let thin = psd_factor(gram(joined.transpose()).as_ref())?;
        let scatter = PairScatter {
            matched: congruence(self.pairs.matched.as_ref(), thin.as_ref()),
            mismatched: congruence(self.pairs.mismatched.as_ref(), thin.as_ref()),
            ..self.pairs
        };
        let factor = kissme_factor(&scatter, ridge * thin.ncols() as f64 / joined.ncols() as f64)?;
        let inverse = scale_columns(thin.as_ref(), |j| thin.col(j).squared_norm_l2().recip());
        Ok(product(joined.transpose(), product(inverse.as_ref(), factor.as_ref()).as_ref()))
    }
}
