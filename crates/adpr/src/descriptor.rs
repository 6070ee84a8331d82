//! The learned descriptor, as the paper concatenates it and folded to its rank.

use crosspose_core::Result;
use crosspose_linalg::{Mat, add_scaled, gram, join_columns, low_rank_factor, product};
use rayon::prelude::*;

use crate::params::SetMetric;

/// Consecutive subspaces that share a metric.
#[derive(Debug, Clone)]
pub struct SubspaceSet {
    /// Each in the coordinates of [`Descriptor::span`].
    pub subspaces: Vec<Mat<f64>>,
    /// Whether `factor` applies to each projection or to all of them joined.
    pub metric: SetMetric,
    /// `L`, where the metric of eq. 7 is `L L'`.
    pub factor: Mat<f64>,
}

impl SubspaceSet {
    /// From the span's coordinates to this set's part of the descriptor.
    fn map(&self) -> Mat<f64> {
        let transform = |projection: &Mat<f64>| product(projection.as_ref(), self.factor.as_ref());
        match self.metric {
            SetMetric::Pooled => join_columns(&self.subspaces.iter().map(transform).collect::<Vec<_>>()),
            SetMetric::Concatenated => transform(&join_columns(&self.subspaces)),
        }
    }

    fn width(&self) -> usize {
        self.factor.ncols() * if self.metric == SetMetric::Pooled { self.subspaces.len() } else { 1 }
    }
}

/// What ADPR learns for one block of features.
#[derive(Debug, Clone)]
pub struct Descriptor {
    /// An orthonormal basis that holds every subspace, with a row for each feature.
    pub span: Mat<f64>,
    /// In order of pose. Empty if the block's features do not vary.
    pub sets: Vec<SubspaceSet>,
}

impl Descriptor {
    /// The dimension m of each subspace.
    pub fn dimension(&self) -> usize {
        self.sets.first().map_or(0, |set| set.subspaces[0].ncols())
    }

    /// The number of subspaces, real and virtual.
    pub fn subspace_count(&self) -> usize {
        self.sets.iter().map(|set| set.subspaces.len()).sum()
    }

    /// The number of columns of [`Self::unfolded`].
    pub fn unfolded_width(&self) -> usize {
        self.sets.iter().map(SubspaceSet::width).sum()
    }

    /// The map `W` such that `x W` is the paper's concatenated descriptor.
    pub fn unfolded(&self) -> Mat<f64> {
        product(self.span.as_ref(), join_columns(&self.sets.iter().map(SubspaceSet::map).collect::<Vec<_>>()).as_ref())
    }

    /// A map with the same distances as [`Self::unfolded`] and as few columns as that allows: never more than the
    /// number of poses times m, however many subspaces were sampled.
    pub fn folded(&self) -> Result<Mat<f64>> {
        let mut metric = Mat::zeros(self.span.ncols(), self.span.ncols());
        for part in self.sets.par_iter().map(|set| gram(set.map().transpose())).collect::<Vec<_>>() {
            add_scaled(metric.as_mut(), 1.0, part.as_ref());
        }
        Ok(product(self.span.as_ref(), low_rank_factor(metric)?.as_ref()))
    }
}
