//! Symmetric eigenproblems.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::{Mat, MatRef};

use crate::cholesky::Cholesky;
use crate::error::{Error, Result, require_finite};
use crate::matrix::{add_ridge, scale_columns, scaled};
use crate::product::parallelism;

/// Eigenvalues, largest first, with their vectors.
#[derive(Debug, Clone)]
pub struct Eigen {
    /// The eigenvalues, in falling order.
    pub values: Vec<f64>,
    /// The eigenvectors, a column for each value.
    pub vectors: Mat<f64>,
}

impl Eigen {
    /// Decomposes a symmetric matrix, reading its lower triangle.
    pub fn symmetric(a: MatRef<'_, f64>) -> Result<Self> {
        require_finite(a)?;
        let n = a.nrows();
        let scale = a.norm_max();
        if scale < f64::MIN_POSITIVE {
            return Ok(Self { values: vec![0.0; n], vectors: Mat::identity(n, n) });
        }
        let mut values = Diag::<f64>::zeros(n);
        let mut vectors = Mat::zeros(n, n);
        let par = parallelism(n.pow(3) / 8);
        let needed = self_adjoint_evd_scratch::<f64>(n, ComputeEigenvectors::Yes, par, Default::default());
        // At unit scale the solver's absolute tolerances mean the same whatever the features' units.
        self_adjoint_evd(
            scaled(a, 1.0 / scale).as_ref(),
            values.as_mut(),
            Some(vectors.as_mut()),
            par,
            MemStack::new(&mut MemBuffer::new(needed)),
            Default::default(),
        )
        .map_err(|_| Error::NoConvergence("eigendecomposition"))?;
        require_finite(vectors.as_ref())?;
        let values = (0..n).rev().map(|i| values[i] * scale).collect();
        Ok(Self { values, vectors: vectors.reverse_cols().to_owned() })
    }

    /// The `count` leading solutions of `a v = λ (b + shift I) v`, with `v' (b + shift I) v = 1`.
    pub fn generalised(a: MatRef<'_, f64>, b: MatRef<'_, f64>, shift: f64, count: usize) -> Result<Self> {
        let mut regularised = b.to_owned();
        add_ridge(&mut regularised, shift);
        let factor = Cholesky::new(regularised)?;
        let whitened = factor.whiten(factor.whiten(a).transpose());
        let Self { values, vectors } = Self::symmetric(whitened.as_ref())?.leading(count);
        Ok(Self { values, vectors: factor.back_substitute(vectors) })
    }

    /// Keeps at most the `count` largest values.
    #[must_use]
    pub fn leading(mut self, count: usize) -> Self {
        self.values.truncate(count);
        self.vectors.truncate(self.vectors.nrows(), self.values.len());
        self
    }

    /// Keeps the values that are positive by more than rounding error.
    #[must_use]
    pub fn positive(self) -> Self {
        let largest = self.values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let noise = largest * f64::EPSILON * self.vectors.nrows().max(16) as f64;
        let count = self.values.iter().take_while(|&&value| value > noise).count();
        self.leading(count)
    }
}

/// Clips a symmetric matrix to the nearest positive semidefinite one, and returns `L` with `L L'` equal to that.
///
/// `L` has as many columns as the clipped matrix has rank, longest first.
pub fn psd_factor(a: MatRef<'_, f64>) -> Result<Mat<f64>> {
    let Eigen { values, vectors } = Eigen::symmetric(a)?.positive();
    Ok(scale_columns(vectors.as_ref(), |j| values[j].sqrt()))
}
