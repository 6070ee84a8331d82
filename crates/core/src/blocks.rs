//! Quadratic forms in the stacked maps of several views.

use crosspose_linalg::{Eigen, Mat, MatRef, add_scaled, trace};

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
    /// A matrix of zeros, with a row and a column of blocks for each view.
    pub fn zeros<'a>(views: impl IntoIterator<Item = &'a View>) -> Self {
        let mut offsets = vec![0];
        let mut size = 0;
        for view in views {
            size += view.width();
            offsets.push(size);
        }
        Self { offsets, matrix: Mat::zeros(size, size) }
    }

    /// Adds `factor * block` at `(a, b)` and, off the diagonal, its transpose at `(b, a)`.
    pub fn add(&mut self, a: usize, b: usize, factor: f64, block: MatRef<'_, f64>) {
        let (row, column) = (self.offsets[a], self.offsets[b]);
        let (rows, columns) = block.shape();
        add_scaled(self.matrix.as_mut().submatrix_mut(row, column, rows, columns), factor, block);
        if a != b {
            add_scaled(self.matrix.as_mut().submatrix_mut(column, row, columns, rows), factor, block.transpose());
        }
    }

    /// Adds `factor * other`, which must have the same blocks.
    pub fn add_all(&mut self, factor: f64, other: &Self) {
        add_scaled(self.matrix.as_mut(), factor, other.matrix());
    }

    /// All the blocks, as one dense matrix.
    pub fn matrix(&self) -> MatRef<'_, f64> {
        self.matrix.as_ref()
    }

    /// The mean of the diagonal, which ridges are relative to.
    pub fn mean_variance(&self) -> f64 {
        trace(self.matrix()) / self.matrix.nrows() as f64
    }

    /// Cuts stacked maps into one for each view.
    pub fn split(&self, stacked: MatRef<'_, f64>) -> Vec<Mat<f64>> {
        self.offsets.array_windows().map(|&[start, end]| stacked.subrows(start, end - start).to_owned()).collect()
    }

    /// Maximises the generalised Rayleigh quotient of this matrix over `constraint + shift I`. Returns the leading
    /// eigenvectors with positive eigenvalues, and at most `count` of them.
    pub fn maximise(&self, constraint: &Self, shift: f64, count: usize) -> Result<Eigen> {
        let eigen = Eigen::generalised(self.matrix(), constraint.matrix(), shift, usize::MAX)?;
        Ok(eigen.positive().leading(count))
    }
}

/// Sums over all pairs of samples that have one identity and two different views. The first matrix holds the
/// cross-products, off the diagonal. The second holds each view's products with itself, on the diagonal.
pub fn cross_pose_products(views: &[&View]) -> (BlockMatrix, BlockMatrix) {
    let mut cross_products = BlockMatrix::zeros(views.iter().copied());
    let mut self_products = cross_products.clone();
    for (a, view) in views.iter().enumerate() {
        for (b, other) in views[..a].iter().enumerate() {
            cross_products.add(a, b, 1.0, view.matched_products(other).as_ref());
        }
        let mate_count = |row: usize| {
            let identity = view.identities[row];
            let in_all_views: f64 = views.iter().map(|other| other.classes.counts[identity]).sum();
            in_all_views - view.classes.counts[identity]
        };
        self_products.add(a, a, 1.0, weighted_gram(view.samples.as_ref(), mate_count).as_ref());
    }
    (cross_products, self_products)
}

/// Canonical correlation analysis of any number of views: the correlations, and at most `count` directions in each
/// view. The ridge is relative to the mean variance.
pub fn canonical_maps(views: &[&View], ridge: f64, count: usize) -> Result<(Vec<f64>, Vec<Mat<f64>>)> {
    let (cross_products, self_products) = cross_pose_products(views);
    let shift = ridge * self_products.mean_variance();
    let Eigen { values, vectors } = cross_products.maximise(&self_products, shift, count)?;
    Ok((values, cross_products.split(vectors.as_ref())))
}
