//! Quadratic forms in the stacked maps of several views.

use crosspose_linalg::{Eigen, Mat, MatRef, add_scaled, product, trace};

use crate::error::Result;
use crate::scatter::weighted_gram;
use crate::views::View;

/// A symmetric matrix with a block for each pair of views.
#[derive(Debug, Clone)]
pub struct BlockMatrix {
    /// Where each view's rows start, and where the last one's end.
    offsets: Vec<usize>,
    matrix: Mat<f64>,
}

impl BlockMatrix {
    /// Zeros, with a block as wide as each view.
    pub fn zeros<'a>(views: impl IntoIterator<Item = &'a View>) -> Self {
        let mut offsets = vec![0];
        views.into_iter().for_each(|view| offsets.push(offsets[offsets.len() - 1] + view.width()));
        let size = offsets[offsets.len() - 1];
        Self { offsets, matrix: Mat::zeros(size, size) }
    }

    /// Adds `factor * block` at `(a, b)` and, off the diagonal, its transpose at `(b, a)`.
    pub fn add(&mut self, a: usize, b: usize, factor: f64, block: MatRef<'_, f64>) {
        let (row, column, (rows, columns)) = (self.offsets[a], self.offsets[b], block.shape());
        add_scaled(self.matrix.as_mut().submatrix_mut(row, column, rows, columns), factor, block);
        if a != b {
            add_scaled(self.matrix.as_mut().submatrix_mut(column, row, columns, rows), factor, block.transpose());
        }
    }

    /// The whole matrix.
    pub fn matrix(&self) -> MatRef<'_, f64> {
        self.matrix.as_ref()
    }

    /// The mean of the diagonal, which ridges are relative to.
    pub fn mean_variance(&self) -> f64 {
        trace(self.matrix()) / self.matrix.nrows() as f64
    }

    /// Cuts stacked maps into one for each view.
    pub fn split(&self, stacked: MatRef<'_, f64>) -> Vec<Mat<f64>> {
        self.offsets.windows(2).map(|ends| stacked.subrows(ends[0], ends[1] - ends[0]).to_owned()).collect()
    }

    /// The at most `count` stacked directions that make this form largest, and positive, while
    /// `constraint + shift I` is held at 1.
    pub fn maximise(&self, constraint: &Self, shift: f64, count: usize) -> Result<Eigen> {
        Ok(Eigen::generalised(self.matrix(), constraint.matrix(), shift, usize::MAX)?.positive().leading(count))
    }
}

/// Sums over all pairs of one identity in two different views: the products across views, off the diagonal, and each
/// view's products with itself, on the diagonal of the second matrix.
pub fn cross_pose_products(views: &[&View]) -> (BlockMatrix, BlockMatrix) {
    let mut across = BlockMatrix::zeros(views.iter().copied());
    let mut own = across.clone();
    for (a, view) in views.iter().enumerate() {
        for (b, other) in views[..a].iter().enumerate() {
            across.add(a, b, 1.0, product(view.classes.sums.transpose(), other.classes.sums.as_ref()).as_ref());
        }
        let partners = |row: usize| {
            let count = |view: &View| view.classes.counts[views[a].identities[row]];
            views.iter().map(|other| count(other)).sum::<f64>() - count(view)
        };
        own.add(a, a, 1.0, weighted_gram(view.samples.as_ref(), partners).as_ref());
    }
    (across, own)
}

/// Canonical correlation analysis of any number of views: the correlations, and at most `count` directions in each
/// view. The ridge is relative to the mean variance.
pub fn canonical_maps(views: &[&View], ridge: f64, count: usize) -> Result<(Vec<f64>, Vec<Mat<f64>>)> {
    let (across, own) = cross_pose_products(views);
    let Eigen { values, vectors } = across.maximise(&own, ridge * own.mean_variance(), count)?;
    Ok((values, across.split(vectors.as_ref())))
}
