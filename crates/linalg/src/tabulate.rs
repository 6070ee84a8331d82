//! Matrices from a formula for each entry. Large ones are written on all threads, since one thread copying would
//! leave the others idle between products.

use faer::{Mat, MatMut};
use rayon::prelude::*;

/// Threads pay for themselves above about this many entries.
const PARALLEL_ENTRIES: usize = 1 << 16;
/// Rows and columns that are written together, so that a source in row order stays in cache.
const TILE: (usize, usize) = (256, 16);

/// The matrix of `value(row, column)`.
pub fn tabulate(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f64 + Sync) -> Mat<f64> {
    let mut result = Mat::zeros(rows, columns);
    fill(result.as_mut(), value);
    result
}

/// Sets each entry of a block of an owned matrix to `value(row, column)`.
pub(crate) fn fill(out: MatMut<'_, f64>, value: impl Fn(usize, usize) -> f64 + Sync) {
    fill_runs(out, &|first, j, run| run.iter_mut().zip(first..).for_each(|(entry, i)| *entry = value(i, j)));
}

/// Has `write` fill the block. It is given a run of a column, with its first row and its column.
fn fill_runs(out: MatMut<'_, f64>, write: &(dyn Fn(usize, usize, &mut [f64]) + Sync)) {
    let (rows, columns) = out.shape();
    let band = |first_column: usize, mut band: MatMut<'_, f64>| {
        for first in (0..rows).step_by(TILE.0) {
            let tile = band.as_mut().subrows_mut(first, TILE.0.min(rows - first));
            for (j, run) in (first_column..).zip(tile.col_iter_mut()) {
                write(first, j, run.try_as_col_major_mut().expect("owned columns are contiguous").as_slice_mut());
            }
        }
    };
    if rows * columns < PARALLEL_ENTRIES {
        band(0, out);
    } else {
        out.par_col_chunks_mut(TILE.1).enumerate().for_each(|(index, columns)| band(index * TILE.1, columns));
    }
}

/// `value` of each of so many columns, each of which takes a pass over `rows` entries.
pub(crate) fn for_columns(rows: usize, columns: usize, value: &(dyn Fn(usize) -> f64 + Sync)) -> Vec<f64> {
    if rows * columns < PARALLEL_ENTRIES {
        (0..columns).map(value).collect()
    } else {
        (0..columns).into_par_iter().map(value).collect()
    }
}
