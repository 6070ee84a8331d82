//! The coordinates that a channel is learned in: principal components, of its descriptor or of an RBF kernel.

use crosspose_core::{LinearMap, Result, Rows, Vectors};
use crosspose_linalg::{
    Eigen, Mat, MatRef, Pca, add_product, column_means, join_columns, orthonormal_basis, product, scale_columns, scaled,
};
use crosspose_search::{Euclidean, distances};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::rows::evenly_spaced;

/// Kernel values are f32, so an eigenvalue below this share of the largest is rounding error.
const KERNEL_TOLERANCE: f64 = 1e-7;

/// The radial basis function `exp(-|x - landmark|² / bandwidth)`, for each of some training samples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RbfKernel {
    landmarks: Vectors,
    /// The mean squared distance between landmarks.
    #[serde(rename = "spread")]
    bandwidth: f32,
}

impl RbfKernel {
    /// Each row's kernel value with each landmark.
    pub fn apply(&self, rows: Rows<'_>) -> Vectors {
        let mut values = distances(&Euclidean, rows, self.landmarks.rows());
        for value in values.values_mut() {
            *value = (-*value / self.bandwidth).exp();
        }
        values
    }
}

/// Directions about a centre, along which distances are about those of the descriptor or of its kernel's feature space.
#[derive(Debug, Clone)]
pub(crate) struct Basis {
    pub kernel: Option<RbfKernel>,
    pub centre: Vec<f64>,
    /// A column for each direction.
    pub directions: Mat<f64>,
    /// The number of leading directions that span the training rows. Only unseen samples vary along the rest.
    pub spanned: usize,
}

impl Basis {
    /// Which of `total` training rows a basis of `dimension` directions is found from.
    pub fn sample(total: usize, dimension: usize) -> Vec<usize> {
        evenly_spaced(total, dimension.saturating_mul(2).max(1024)).collect()
    }

    /// At most `dimension` principal components, of the rows or of their kernel. None if the rows are all the same.
    pub fn fit(rows: Rows<'_>, with_kernel: bool, dimension: usize) -> Result<Option<Self>> {
        if rows.iter().all(|row| row == rows.row(0)) {
            return Ok(None);
        }
        let basis = if with_kernel {
            Self::nystroem(rows, dimension)?
        } else if rows.width() <= dimension && rows.width() < rows.len() {
            Self::linear(column_means(rows.to_f64().as_ref()), Mat::identity(rows.width(), rows.width()))
        } else {
            let pca = Pca::fit(rows.to_f64().as_ref(), dimension)?;
            Self::linear(pca.mean, pca.basis)
        };
        Ok(Some(basis).filter(|basis| basis.spanned > 0))
    }

    /// At most `dimension` directions about the origin, which keep the angles between descriptors: exactly if there
    /// is room for every value, and otherwise as nearly as the rows' mean and principal components can.
    pub fn about_origin(rows: Rows<'_>, dimension: usize) -> Result<Self> {
        let origin = vec![0.0; rows.width()];
        if rows.width() <= dimension {
            return Ok(Self::linear(origin, Mat::identity(rows.width(), rows.width())));
        }
        let pca = Pca::fit(rows.to_f64().as_ref(), dimension - 1)?;
        let mean = Mat::from_fn(rows.width(), 1, |row, _| pca.mean[row]);
        let directions = orthonormal_basis(join_columns(&[mean, pca.basis]).as_ref());
        Ok(Self::linear(origin, directions).completed(dimension))
    }

    fn linear(centre: Vec<f64>, directions: Mat<f64>) -> Self {
        Self { kernel: None, centre, spanned: directions.ncols(), directions }
    }

    /// Nyström's method (Williams and Seeger, 2001), with every row as a landmark.
    fn nystroem(rows: Rows<'_>, dimension: usize) -> Result<Self> {
        let squared_distances = distances(&Euclidean, rows, rows).rows().to_f64();
        let bandwidth = ((squared_distances.sum() / rows.len().pow(2) as f64) as f32).max(f32::MIN_POSITIVE);
        let gram =
            Mat::from_fn(rows.len(), rows.len(), |i, j| (-squared_distances[(i, j)] / f64::from(bandwidth)).exp());
        let Eigen { values, vectors } = Eigen::largest(gram.as_ref(), dimension)?;
        let rank = values.iter().take_while(|&&value| value > KERNEL_TOLERANCE * values[0]).count();
        Ok(Self {
            kernel: Some(RbfKernel { landmarks: Vectors::new(rows.values().into(), rows.width()), bandwidth }),
            centre: column_means(gram.as_ref()),
            directions: scale_columns(vectors.subcols(0, rank), |j| values[j].sqrt().recip()),
            spanned: rank,
        })
    }

    /// Adds directions outside the training rows' span, up to `dimension` in all. Few training identities span little
    /// of the space, and unseen ones differ in the rest too.
    ///
    /// The added directions are a random projection of that orthogonal complement, scaled to keep its distances on
    /// average. Where the whole complement fits, they keep them exactly.
    pub fn completed(self, dimension: usize) -> Self {
        let width = self.directions.nrows();
        let added = dimension.min(width).saturating_sub(self.spanned);
        if added == 0 || self.kernel.is_some() {
            return self;
        }
        let span = self.directions.as_ref();
        let mut complement = count_sketch(width, added);
        if added >= (width - self.spanned) / 2 {
            // With room for half of the complement or more, orthonormal directions distort far less than the sketch.
            let whole = orthonormal_basis(join_columns(&[span.to_owned(), complement]).as_ref());
            let gain = ((width - self.spanned) as f64 / added as f64).sqrt();
            complement = scaled(whole.subcols(self.spanned, added), gain);
        } else {
            let overlap = product(span.transpose(), complement.as_ref());
            add_product(complement.as_mut(), -1.0, span, overlap.as_ref());
        }
        Self { directions: join_columns(&[self.directions, complement]), ..self }
    }

    /// The number of directions.
    pub fn dimension(&self) -> usize {
        self.directions.ncols()
    }

    /// The coordinates of each row of descriptors, along every direction.
    pub fn coordinates(&self, rows: Rows<'_>) -> Result<Mat<f64>> {
        self.along(self.directions.as_ref(), rows)
    }

    /// The coordinates of each row of descriptors, along the directions that span the training rows.
    pub fn spanned_coordinates(&self, rows: Rows<'_>) -> Result<Mat<f64>> {
        self.along(self.directions.subcols(0, self.spanned), rows)
    }

    fn along(&self, directions: MatRef<'_, f64>, rows: Rows<'_>) -> Result<Mat<f64>> {
        let kernel_values = self.kernel.as_ref().map(|kernel| kernel.apply(rows));
        let inputs = kernel_values.as_ref().map_or(rows, Vectors::rows);
        Ok(LinearMap::new(&self.centre, directions)?.apply(inputs).rows().to_f64())
    }
}

/// A count sketch (Charikar, Chen and Farach-Colton, 2002): each input is added to one output, with a fixed random sign.
fn count_sketch(inputs: usize, outputs: usize) -> Mat<f64> {
    let hash = |input: usize| xxh3_64(&(input as u64).to_le_bytes());
    let mut shuffled: Vec<usize> = (0..inputs).collect();
    shuffled.sort_by_key(|&input| hash(input));
    let mut sketch = Mat::zeros(inputs, outputs);
    for (position, input) in shuffled.into_iter().enumerate() {
        sketch[(input, position % outputs)] = if hash(input) % 2 == 0 { 1.0 } else { -1.0 };
    }
    sketch
}

#[cfg(test)]
mod tests {
    use super::*;

    fn noise(rows: std::ops::Range<usize>, width: usize) -> Vectors {
        let value = |index: usize| (xxh3_64(&index.to_be_bytes()) % 1000) as f32 / 1000.0;
        Vectors::new((rows.start * width..rows.end * width).map(value).collect(), width)
    }

    #[test]
    fn a_completed_basis_keeps_the_distances_between_unseen_samples() {
        // Whole, then orthonormal but short, then sketched.
        for (width, tolerance) in [(200, 1e-4), (380, 0.05), (1500, 0.05)] {
            let basis = Basis::fit(noise(0..10, width).rows(), false, 200).unwrap().unwrap().completed(200);
            let unseen = noise(10..50, width);
            let coordinates = Vectors::from_f64(basis.coordinates(unseen.rows()).unwrap().as_ref());
            let total = |x: &Vectors| distances(&Euclidean, x.rows(), x.rows()).rows().to_f64().sum();
            let ratio = total(&coordinates) / total(&unseen);
            assert!((basis.spanned, basis.dimension()) == (9, 200) && (ratio - 1.0).abs() < tolerance, "{ratio}");
        }
    }
}
