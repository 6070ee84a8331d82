//! The learned descriptor, as the paper concatenates it and folded to its rank.

use crosspose_core::Result;
use crosspose_linalg::{Mat, add_scaled, gram, join_columns, low_rank_factor, product};
use rayon::prelude::*;

/// How the subspaces of one set share a metric. The paper allows both readings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SetMetric {
    /// Each projection is one more sample, and one metric serves them all.
    #[default]
    Pooled,
    /// A sample's projections are joined into one vector, and the metric is learned on that.
    Concatenated,
}

/// Consecutive subspaces that share a metric.
#[derive(Debug, Clone)]
pub struct SubspaceSet {
    /// A basis for each subspace, in the coordinates of [`Descriptor::span`].
    pub subspaces: Vec<Mat<f64>>,
    /// Whether `factor` applies to each projection or to all of them joined.
    pub metric: SetMetric,
    /// `L`, where the metric of eq. 7 is `L L'`.
    pub factor: Mat<f64>,
}

impl SubspaceSet {
    /// The map from the span's coordinates to this set's part of the descriptor.
    fn map(&self) -> Mat<f64> {
        let transform = |projection: &Mat<f64>| product(projection.as_ref(), self.factor.as_ref());
        match self.metric {
            SetMetric::Pooled => join_columns(&self.subspaces.iter().map(transform).collect::<Vec<_>>()),
            SetMetric::Concatenated => transform(&join_columns(&self.subspaces)),
        }
    }

    /// The number of values that this set adds to the descriptor.
    fn width(&self) -> usize {
        match self.metric {
            SetMetric::Pooled => self.factor.ncols() * self.subspaces.len(),
            SetMetric::Concatenated => self.factor.ncols(),
        }
    }
}

/// What ADPR learns for one block of features.
#[derive(Debug, Clone)]
pub struct Descriptor {
    /// An orthonormal basis that holds every subspace, with a row for each feature.
    pub span: Mat<f64>,
    /// The sets of subspaces, in order of pose. There are none if the block's features do not vary.
    pub sets: Vec<SubspaceSet>,
}

impl Descriptor {
    /// The descriptor of `width` features that do not vary.
    pub(crate) fn empty(width: usize) -> Self {
        Self { span: Mat::zeros(width, 0), sets: Vec::new() }
    }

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
        let maps: Vec<_> = self.sets.iter().map(SubspaceSet::map).collect();
        product(self.span.as_ref(), join_columns(&maps).as_ref())
    }

    /// A map with the same distances as [`Self::unfolded`] and as few columns as that allows: never more than the
    /// number of poses times m, however many subspaces were sampled.
    pub fn folded(&self) -> Result<Mat<f64>> {
        let set_metrics: Vec<_> = self.sets.par_iter().map(|set| gram(set.map().transpose())).collect();
        let mut metric = Mat::zeros(self.span.ncols(), self.span.ncols());
        for part in &set_metrics {
            add_scaled(metric.as_mut(), 1.0, part.as_ref());
        }
        Ok(product(self.span.as_ref(), low_rank_factor(metric)?.as_ref()))
    }
}
