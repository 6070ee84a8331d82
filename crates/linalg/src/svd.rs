//! The singular value decomposition.

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::svd::{ComputeSvdVectors, SvdParams, svd, svd_scratch};
use faer::{Auto, Mat, MatRef};

use crate::error::{Error, Result, require_finite};
use crate::product::parallelism;

/// The thin singular value decomposition `u diag(values) v'`.
#[derive(Debug, Clone)]
pub struct Svd {
    /// Left singular vectors, as columns.
    pub u: Mat<f64>,
    /// The singular values, in falling order.
    pub values: Vec<f64>,
    /// Right singular vectors, as columns.
    pub v: Mat<f64>,
}

impl Svd {
    /// Decomposes `a`.
    pub fn new(a: MatRef<'_, f64>) -> Result<Self> {
        require_finite(a)?;
        let (rows, columns) = a.shape();
        let size = rows.min(columns);
        let mut u = Mat::zeros(rows, size);
        let mut values = Diag::<f64>::zeros(size);
        let mut v = Mat::zeros(columns, size);
        // faer 0.24's divide and conquer can be off by 1e-4 on repeated values; its QR iteration is not.
        let params = SvdParams { recursion_threshold: usize::MAX, ..Auto::<f64>::auto() }.into();
        let thin = ComputeSvdVectors::Thin;
        let par = parallelism(rows * columns * size / 8);
        let mut scratch = MemBuffer::new(svd_scratch::<f64>(rows, columns, thin, thin, par, params));
        svd(a, values.as_mut(), Some(u.as_mut()), Some(v.as_mut()), par, MemStack::new(&mut scratch), params)
            .map_err(|_| Error::NoConvergence("singular value decomposition"))?;
        require_finite(u.as_ref())?;
        Ok(Self { u, values: (0..size).map(|i| values[i]).collect(), v })
    }
}
