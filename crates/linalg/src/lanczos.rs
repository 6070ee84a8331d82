//! A few of a large matrix's eigenvectors, by block Lanczos with full reorthogonalisation.

use faer::{Mat, MatRef};

use crate::cholesky::Cholesky;
use crate::eigen::Eigen;
use crate::matrix::{add_ridge, scale_columns, scaled};
use crate::product::{add_product, gram, product};
use crate::subspace::orthonormal_basis;

/// Vectors that share each pass over the matrix.
const BLOCK: usize = 12;
/// Of a residual, next to the largest eigenvalue.
const TOLERANCE: f64 = 1e-13;

/// The `count` largest eigenvalues of a semidefinite `a`, with their vectors. None if that cannot be shown within half
/// of its dimensions, after which the whole decomposition is as quick.
pub(crate) fn leading(a: MatRef<'_, f64>, count: usize) -> Option<Eigen> {
    let (n, room) = (a.nrows(), a.nrows() / 2 / BLOCK * BLOCK);
    let (mut basis, mut projected) = (Mat::zeros(n, room), Mat::zeros(room, room));
    let mut next = orthonormal_basis(Mat::from_fn(n, BLOCK, |i, j| ((i * i * (j + 1) + j) as f64).sin()).as_ref());
    let mut look_at = 4 * count;
    for size in (BLOCK..=room).step_by(BLOCK) {
        basis.as_mut().subcols_mut(size - BLOCK, BLOCK).copy_from(&next);
        let known = basis.subcols(0, size);
        let mut outside = product(a, next.as_ref());
        projected.as_mut().submatrix_mut(size - BLOCK, 0, BLOCK, size).copy_from(remove(known, &mut outside));
        if size >= look_at {
            let Eigen { values, vectors } =
                Eigen::symmetric(projected.submatrix(0, 0, size, size)).ok()?.leading(count);
            let residuals = product(outside.as_ref(), vectors.subrows(size - BLOCK, BLOCK));
            if residuals.norm_max() <= TOLERANCE * values[0] {
                return Some(Eigen { values, vectors: product(known, vectors.as_ref()) })
                    .filter(|found| is_leading(a, found));
            }
            look_at = size + size / 5;
        }
        // A second round keeps the basis orthogonal even when little was left by the first.
        next = orthonormal_basis(outside.as_ref());
        remove(known, &mut next);
        next = orthonormal_basis(next.as_ref());
    }
    None
}

/// Takes the part along `basis` out of `vectors`, and returns its coordinates, a row for each vector.
fn remove(basis: MatRef<'_, f64>, vectors: &mut Mat<f64>) -> Mat<f64> {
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
