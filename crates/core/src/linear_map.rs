//! An affine map in f32, applied in batches.

use crosspose_linalg::{Mat, MatMut, MatRef, Pca, product, product_f32};
use crosspose_search::{Rows, Vectors};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// Every product has this many rows, padded if need be, so that a sample is rounded alike in every batch.
const BATCH_ROWS: usize = 64;

/// `(x - centre) W`, where `W` is block diagonal: each run of features has its own matrix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinearMap {
    /// The point that is subtracted from every sample, as a single row.
    centre: Vectors,
    /// Each block has a row for each of its inputs.
    blocks: Vec<Vectors>,
}

impl LinearMap {
    /// Subtracts `centre` and multiplies by `matrix`, which has a row for each feature.
    pub fn new(centre: &[f64], matrix: MatRef<'_, f64>) -> Result<Self> {
        Self::block_diagonal(centre, &[matrix.to_owned()])
    }

    /// Subtracts `centre` and multiplies each consecutive run of features by its own block. A block with no columns
    /// gives a single zero.
    pub fn block_diagonal(centre: &[f64], blocks: &[Mat<f64>]) -> Result<Self> {
        assert_eq!(centre.len(), blocks.iter().map(Mat::nrows).sum::<usize>());
        if blocks.iter().all(|block| block.ncols() == 0) {
            return Err(Error::NothingLearned);
        }
        let to_f32 = |block: &Mat<f64>| match block.ncols() {
            0 => Vectors::zeros(block.nrows(), 1),
            _ => Vectors::from_f64(block.as_ref()),
        };
        let blocks: Vec<Vectors> = blocks.iter().map(to_f32).collect();
        if !blocks.iter().all(|block| block.rows().values().iter().all(|value| value.is_finite())) {
            return Err(crosspose_linalg::Error::NotFinite.into());
        }
        let centre = Vectors::from_f64(MatRef::from_row_major_slice(centre, 1, centre.len()));
        Ok(Self { centre, blocks })
    }

    /// The map to coordinates along principal components.
    pub fn from_pca(pca: &Pca) -> Result<Self> {
        Self::new(&pca.mean, pca.basis.as_ref())
    }

    /// The map that projects on principal components and then multiplies by `matrix`.
    pub fn after_pca(pca: &Pca, matrix: MatRef<'_, f64>) -> Result<Self> {
        Self::new(&pca.mean, product(pca.basis.as_ref(), matrix).as_ref())
    }

    /// The number of values in a sample before mapping.
    pub fn input_width(&self) -> usize {
        self.centre.width()
    }

    /// The number of values in a sample after mapping.
    pub fn output_width(&self) -> usize {
        self.blocks.iter().map(Vectors::width).sum()
    }

    /// Maps every row, on all threads.
    ///
    /// # Panics
    /// If the rows are not [`Self::input_width`] wide.
    pub fn apply(&self, rows: Rows<'_>) -> Vectors {
        let (inputs, outputs) = (self.input_width(), self.output_width());
        assert_eq!(rows.width(), inputs);
        let mut mapped = Vectors::zeros(rows.len(), outputs);
        let batches = mapped.values_mut().par_chunks_mut(BATCH_ROWS * outputs);
        batches.zip(rows.values().par_chunks(BATCH_ROWS * inputs)).for_each_init(
            || (Vectors::zeros(BATCH_ROWS, inputs), vec![0.0; BATCH_ROWS * outputs]),
            |(centred, result), (mapped, batch)| {
                for (index, row) in batch.chunks_exact(inputs).enumerate() {
                    for ((out, value), centre) in centred.row_mut(index).iter_mut().zip(row).zip(self.centre.row(0)) {
                        *out = value - centre;
                    }
                }
                self.multiply(centred.rows().matrix(), MatMut::from_row_major_slice_mut(result, BATCH_ROWS, outputs));
                mapped.copy_from_slice(&result[..mapped.len()]);
            },
        );
        mapped
    }

    /// `result = x W`, a block at a time.
    fn multiply(&self, x: MatRef<'_, f32>, mut result: MatMut<'_, f32>) {
        let (mut input, mut output) = (0, 0);
        for block in &self.blocks {
            let result = result.as_mut().subcols_mut(output, block.width());
            product_f32(result, x.subcols(input, block.len()), block.rows().matrix());
            input += block.len();
            output += block.width();
        }
    }
}
