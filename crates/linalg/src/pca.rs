//! Principal component analysis.

use faer::{Mat, MatRef};

use crate::eigen::Eigen;
use crate::error::Result;
use crate::matrix::{column_means, scale_columns};
use crate::product::{add_product, by_chunks, gram, gram_of, product};
use crate::subspace::orthonormal_basis;
use crate::tabulate::{for_columns, tabulate};

/// Below this ratio of variances, directions recovered from the samples' Gram matrix drift from orthogonal.
const ILL_CONDITIONED: f64 = 1e-6;

/// Principal components.
#[derive(Debug, Clone)]
pub struct Pca {
    /// The mean sample.
    pub mean: Vec<f64>,
    /// Orthonormal directions as columns, each with its largest entry positive.
    pub basis: Mat<f64>,
    /// The sample variance along each direction, in falling order.
    pub variances: Vec<f64>,
}

impl Pca {
    /// Finds up to `limit` directions, from the smaller of the two Gram matrices. Directions in which the samples do
    /// not vary are left out, so there may be fewer.
    pub fn fit(x: MatRef<'_, f64>, limit: usize) -> Result<Self> {
        Self::of_values(x.nrows(), column_means(x), limit, |i, j| x[(i, j)])
    }

    /// Finds up to `limit` directions from some of the rows, which are never copied all at once.
    pub fn of_rows(x: MatRef<'_, f64>, rows: &[usize], limit: usize) -> Result<Self> {
        let mean = |j| rows.iter().map(|&i| x[(i, j)]).sum::<f64>() / rows.len().max(1) as f64;
        Self::of_values(rows.len(), for_columns(rows.len(), x.ncols(), &mean), limit, |i, j| x[(rows[i], j)])
    }

    fn of_values(n: usize, mean: Vec<f64>, limit: usize, value: impl Fn(usize, usize) -> f64 + Sync) -> Result<Self> {
        let d = mean.len();
        let centred = |i, j| value(i, j) - mean[j];
        // Rounding in the mean makes constant data seem to vary by about this much.
        let noise = mean.iter().map(|m| (m * f64::EPSILON * n as f64).powi(2)).sum::<f64>() * n as f64;
        let significant = |scatter: Mat<f64>| {
            let eigen = Eigen::largest(scatter.as_ref(), limit)?.positive();
            let count = eigen.values.iter().take_while(|&&value| value > noise).count();
            Ok(eigen.leading(count.min(n.saturating_sub(1))))
        };
        let Eigen { values, vectors } = if n >= d {
            significant(gram_of(n, d, centred))?
        } else {
            let x = tabulate(n, d, centred);
            directions_from_weights(x.as_ref(), significant(gram(x.transpose()))?)
        };
        let signs =
            |j| vectors.col(j).iter().fold(0.0f64, |top, &v| if v.abs() > top.abs() { v } else { top }).signum();
        let variances = values.iter().map(|value| value / (n - 1) as f64).collect();
        Ok(Self { mean, basis: scale_columns(vectors.as_ref(), signs), variances })
    }

    /// The number of directions.
    pub fn dimension(&self) -> usize {
        self.basis.ncols()
    }

    /// The coordinates of each row of `x`.
    pub fn project(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        let mut coordinates = Mat::zeros(x.nrows(), self.dimension());
        let centred = |i, j| x[(i, j)] - self.mean[j];
        by_chunks(x.nrows(), x.ncols(), centred, |first, chunk| {
            add_product(coordinates.as_mut().subrows_mut(first, chunk.nrows()), 1.0, chunk, self.basis.as_ref());
        });
        coordinates
    }
}

/// Turns eigenvectors of `x x'` into those of `x' x`.
fn directions_from_weights(x: MatRef<'_, f64>, Eigen { values, vectors }: Eigen) -> Eigen {
    let weights = scale_columns(vectors.as_ref(), |j| values[j].sqrt().recip());
    let mut directions = product(x.transpose(), weights.as_ref());
    if values.last().is_some_and(|last| last / values[0] < ILL_CONDITIONED) {
        directions = orthonormal_basis(directions.as_ref());
    }
    Eigen { values, vectors: directions }
}
