//! Matrix products.

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, MatMut, MatRef, Par};

use crate::tabulate::fill;

/// Threads pay for themselves above about this many multiplications.
const PARALLEL_WORK: usize = 1 << 21;

/// Rows that are worth one product, and still small next to the data.
const CHUNK_ROWS: usize = 1024;

pub(crate) fn parallelism(multiplications: usize) -> Par {
    if multiplications < PARALLEL_WORK { Par::Seq } else { faer::get_global_parallelism() }
}

/// `a b`.
pub fn product(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> Mat<f64> {
    let mut result = Mat::zeros(a.nrows(), b.ncols());
    add_product(result.as_mut(), 1.0, a, b);
    result
}

/// `sum += factor * a b`.
pub fn add_product(sum: MatMut<'_, f64>, factor: f64, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    matmul(sum, Accum::Add, a, b, factor, parallelism(a.nrows() * a.ncols() * b.ncols()));
}

/// `result = a b` on the calling thread, for callers that share out blocks of rows themselves.
pub fn product_f32(result: MatMut<'_, f32>, a: MatRef<'_, f32>, b: MatRef<'_, f32>) {
    matmul(result, Accum::Replace, a, b, 1.0, Par::Seq);
}

/// `map' a map`: the symmetric matrix `a` as seen through `map`.
pub fn congruence(a: MatRef<'_, f64>, map: MatRef<'_, f64>) -> Mat<f64> {
    let mut result = Mat::zeros(map.ncols(), map.ncols());
    add_lower(&mut result, map, product(a, map).as_ref());
    mirror_lower(result)
}

/// `x' x`, at half the cost of a general product.
pub fn gram(x: MatRef<'_, f64>) -> Mat<f64> {
    let mut result = Mat::zeros(x.ncols(), x.ncols());
    add_lower(&mut result, x, x);
    mirror_lower(result)
}

/// `x' x` for the `x` of `value(row, column)`, which is never held whole.
pub fn gram_of(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f64 + Sync) -> Mat<f64> {
    let mut result = Mat::zeros(columns, columns);
    by_chunks(rows, columns, value, |_, x| add_lower(&mut result, x, x));
    mirror_lower(result)
}

/// Shows `visit` the matrix of `value(row, column)` a chunk at a time, with the chunk's first row.
pub(crate) fn by_chunks(
    rows: usize,
    columns: usize,
    value: impl Fn(usize, usize) -> f64 + Sync,
    mut visit: impl FnMut(usize, MatRef<'_, f64>),
) {
    let mut buffer = Mat::zeros(rows.min(CHUNK_ROWS), columns);
    for first in (0..rows).step_by(CHUNK_ROWS) {
        let mut chunk = buffer.as_mut().subrows_mut(0, CHUNK_ROWS.min(rows - first));
        fill(chunk.as_mut(), |i, j| value(first + i, j));
        visit(first, chunk.as_ref());
    }
}

/// Adds the lower triangle of `a' b`.
fn add_lower(sum: &mut Mat<f64>, a: MatRef<'_, f64>, b: MatRef<'_, f64>) {
    use BlockStructure::{Rectangular, TriangularLower};
    let par = parallelism(a.nrows() * a.ncols() * a.ncols() / 2);
    triangular::matmul(sum.as_mut(), TriangularLower, Accum::Add, a.transpose(), Rectangular, b, Rectangular, 1.0, par);
}

pub(crate) fn mirror_lower(mut a: Mat<f64>) -> Mat<f64> {
    for j in 0..a.ncols() {
        for i in 0..j {
            a[(i, j)] = a[(j, i)];
        }
    }
    a
}
