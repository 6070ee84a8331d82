//! A few of a large matrix's eigenvectors, by block Lanczos with full reorthogonalisation.

use faer::{Mat, MatRef};

use crate::cholesky::Cholesky;
use crate::eigen::Eigen;
use crate::error::Result;
use crate::matrix::{add_ridge, scale_columns, scaled};
use crate::product::{add_product, gram, product};
use crate::subspace::orthonormal_basis;

/// Vectors that share each pass over the matrix.
const BLOCK: usize = 12;
/// The largest residual that counts as converged, relative to the largest eigenvalue.
const TOLERANCE: f64 = 1e-13;

impl Eigen {
    /// At most the `count` largest values of a positive semidefinite matrix. Quicker than all of them, if they are few.
    pub fn largest(a: MatRef<'_, f64>, count: usize) -> Result<Self> {
        let are_few = a.nrows() >= 512 && (1..=a.nrows() / 10).contains(&count);
        if are_few && let Some(eigen) = leading(a, count) {
            return Ok(eigen);
        }
        Ok(Self::symmetric(a)?.leading(count))
    }
}

/// The `count` largest eigenvalues of a semidefinite `a`, with their vectors. None if that cannot be shown within half
/// of its dimensions, after which the whole decomposition is as quick.
fn leading(a: MatRef<'_, f64>, count: usize) -> Option<Eigen> {
    let n = a.nrows();
    let max_size = n / 2 / BLOCK * BLOCK;
    let mut basis = Mat::zeros(n, max_size);
    let mut projected = Mat::zeros(max_size, max_size);
    let mut next = orthonormal_basis(Mat::from_fn(n, BLOCK, |i, j| ((i * i * (j + 1) + j) as f64).sin()).as_ref());
    let mut next_check = 4 * count;
    for size in (BLOCK..=max_size).step_by(BLOCK) {
        basis.as_mut().subcols_mut(size - BLOCK, BLOCK).copy_from(&next);
        let known = basis.subcols(0, size);
        let mut residual_block = product(a, next.as_ref());
        projected
            .as_mut()
            .submatrix_mut(size - BLOCK, 0, BLOCK, size)
            .copy_from(orthogonalise(known, &mut residual_block));
        if size >= next_check {
            let Eigen { values, vectors } =
                Eigen::symmetric(projected.submatrix(0, 0, size, size)).ok()?.leading(count);
            let residuals = product(residual_block.as_ref(), vectors.subrows(size - BLOCK, BLOCK));
            if residuals.norm_max() <= TOLERANCE * values[0] {
                return Some(Eigen { values, vectors: product(known, vectors.as_ref()) })
                    .filter(|found| is_leading(a, found));
            }
            next_check = size + size / 5;
        }
        // A second round keeps the basis orthogonal even when little was left by the first.
        next = orthonormal_basis(residual_block.as_ref());
        orthogonalise(known, &mut next);
        next = orthonormal_basis(next.as_ref());
    }
    None
}

/// Takes the part along `basis` out of `vectors`, and returns its coordinates, a row for each vector.
fn orthogonalise(basis: MatRef<'_, f64>, vectors: &mut Mat<f64>) -> Mat<f64> {
    let along = product(vectors.transpose(), basis);
    add_product(vectors.as_mut(), -1.0, basis, along.transpose());
    along
}

/// Lanczos can miss copies of a repeated eigenvalue. None was missed if what is left of `a` lies below the last value.
fn is_leading(a: MatRef<'_, f64>, Eigen { values, vectors }: &Eigen) -> bool {
    let mut overlaps = gram(vectors.as_ref());
    add_ridge(&mut overlaps, -1.0);
    let mut margin = scaled(a, -1.0);
    add_product(margin.as_mut(), 1.0, scale_columns(vectors.as_ref(), |j| values[j]).as_ref(), vectors.transpose());
    add_ridge(&mut margin, values[values.len() - 1] + 100.0 * TOLERANCE * values[0]);
    overlaps.norm_max() <= 10.0 * TOLERANCE && Cholesky::new(margin).is_ok()
}
