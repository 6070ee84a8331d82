//! Element-wise steps that the methods share.

use faer::{Mat, MatMut, MatRef, unzip, zip};

use crate::tabulate::{for_columns, tabulate};

/// The mean of each column; zeros if there are no rows.
pub fn column_means(x: MatRef<'_, f64>) -> Vec<f64> {
    let mut sums = vec![0.0; x.ncols()];
    if x.col_stride() == 1 {
        x.row_iter().for_each(|row| sums.iter_mut().zip(row.iter()).for_each(|(sum, value)| *sum += value));
    } else {
        sums = for_columns(x.nrows(), x.ncols(), &|j| x.col(j).sum());
    }
    sums.iter().map(|sum| sum / x.nrows().max(1) as f64).collect()
}

/// `x` with `centre` taken from every row.
pub fn centred(x: MatRef<'_, f64>, centre: &[f64]) -> Mat<f64> {
    tabulate(x.nrows(), x.ncols(), |i, j| x[(i, j)] - centre[j])
}

/// The given rows of `x`, in the given order.
pub fn gather_rows(x: MatRef<'_, f64>, rows: &[usize]) -> Mat<f64> {
    tabulate(rows.len(), x.ncols(), |i, j| x[(rows[i], j)])
}

/// Matrices of one height, side by side.
pub fn join_columns(parts: &[Mat<f64>]) -> Mat<f64> {
    let mut joined = Mat::zeros(parts.first().map_or(0, Mat::nrows), parts.iter().map(Mat::ncols).sum());
    let mut start = 0;
    for part in parts {
        joined.as_mut().subcols_mut(start, part.ncols()).copy_from(part);
        start += part.ncols();
    }
    joined
}

/// Matrices of one width, one above the other.
pub fn stack_rows(parts: &[Mat<f64>]) -> Mat<f64> {
    let transposed: Vec<_> = parts.iter().map(|part| part.transpose().to_owned()).collect();
    join_columns(&transposed).transpose().to_owned()
}

/// `a` times `factor`.
pub fn scaled(a: MatRef<'_, f64>, factor: f64) -> Mat<f64> {
    scale_columns(a, |_| factor)
}

/// `a` with column `j` multiplied by `factor(j)`.
pub fn scale_columns(a: MatRef<'_, f64>, factor: impl Fn(usize) -> f64) -> Mat<f64> {
    let factors: Vec<f64> = (0..a.ncols()).map(factor).collect();
    tabulate(a.nrows(), a.ncols(), |i, j| a[(i, j)] * factors[j])
}

/// `sum += factor * term`.
pub fn add_scaled(sum: MatMut<'_, f64>, factor: f64, term: MatRef<'_, f64>) {
    zip!(sum, term).for_each(|unzip!(sum, term)| *sum += factor * *term);
}

/// Adds `shift` to the diagonal.
pub fn add_ridge(a: &mut Mat<f64>, shift: f64) {
    (0..a.nrows()).for_each(|i| a[(i, i)] += shift);
}

/// The sum of the diagonal.
pub fn trace(a: MatRef<'_, f64>) -> f64 {
    a.diagonal().column_vector().sum()
}

/// The sum of the element-wise products.
pub fn dot(a: MatRef<'_, f64>, b: MatRef<'_, f64>) -> f64 {
    a.col_iter().zip(b.col_iter()).map(|(a, b)| a.transpose() * b).sum()
}
