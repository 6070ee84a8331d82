//! The Cholesky decomposition, and the systems that it solves.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::cholesky::llt::inverse::{inverse, inverse_scratch};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Mat, MatRef, Par};

use crate::error::{Error, Result, require_finite};
use crate::product::{mirror_lower, parallelism};

/// The factor `L` of a positive definite matrix `A = L L'`.
#[derive(Debug, Clone)]
pub struct Cholesky {
    /// Only the lower triangle means anything.
    lower: Mat<f64>,
}

impl Cholesky {
    /// Factors a symmetric positive definite matrix.
    pub fn new(mut a: Mat<f64>) -> Result<Self> {
        require_finite(a.as_ref())?;
        let n = a.nrows();
        let diagonal: Vec<f64> = (0..n).map(|i| a[(i, i)]).collect();
        let par = parallelism(n.pow(3) / 6);
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(n, par, Default::default()));
        cholesky_in_place(a.as_mut(), Default::default(), par, MemStack::new(&mut scratch), Default::default())
            .map_err(|_| Error::Singular)?;
        // Rounding can leave a singular matrix with tiny positive pivots.
        if (0..n).any(|i| a[(i, i)].powi(2) <= diagonal[i] * n as f64 * f64::EPSILON) {
            return Err(Error::Singular);
        }
        Ok(Self { lower: a })
    }

    /// `A⁻¹ b`.
    pub fn solve(&self, b: MatRef<'_, f64>) -> Mat<f64> {
        self.back_substitute(self.whiten(b))
    }

    /// `A⁻¹`.
    pub fn inverse(&self) -> Mat<f64> {
        let n = self.lower.nrows();
        let par = self.parallelism(n);
        let mut result = Mat::zeros(n, n);
        let mut scratch = MemBuffer::new(inverse_scratch::<f64>(n, par));
        inverse(result.as_mut(), self.lower.as_ref(), par, MemStack::new(&mut scratch));
        mirror_lower(result)
    }

    /// `L⁻¹ b`.
    pub fn whiten(&self, b: MatRef<'_, f64>) -> Mat<f64> {
        let mut x = b.to_owned();
        solve_lower_triangular_in_place(self.lower.as_ref(), x.as_mut(), self.parallelism(b.ncols()));
        x
    }

    /// `L'⁻¹ b`.
    pub(crate) fn back_substitute(&self, mut b: Mat<f64>) -> Mat<f64> {
        let par = self.parallelism(b.ncols());
        solve_upper_triangular_in_place(self.lower.transpose(), b.as_mut(), par);
        b
    }

    fn parallelism(&self, columns: usize) -> Par {
        parallelism(self.lower.nrows().pow(2) * columns / 2)
    }
}
