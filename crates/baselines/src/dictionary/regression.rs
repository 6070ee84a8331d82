//! Least squares with an L2 penalty (ridge regression) and with an L1 penalty (the lasso).

use crosspose_core::Result;
use crosspose_linalg::{Cholesky, Mat, MatRef, add_product, add_ridge, add_scaled, gram, product};
use rayon::prelude::*;

/// The most passes that coordinate descent makes over a code.
const MAX_SWEEPS: usize = 100;
/// Coordinate descent stops once no coefficient changes by this much. Codes have a length of about 1.
const TOLERANCE: f64 = 1e-6;

/// `|to - from map|²`.
pub(super) fn squared_error(from: &Mat<f64>, map: &Mat<f64>, to: &Mat<f64>) -> f64 {
    let mut residual = to.clone();
    add_product(residual.as_mut(), -1.0, from.as_ref(), map.as_ref());
    residual.squared_norm_l2()
}

/// `|matrix - I|²`, for a square matrix.
pub(super) fn squared_distance_to_identity(matrix: &Mat<f64>) -> f64 {
    let mut difference = matrix.clone();
    add_ridge(&mut difference, -1.0);
    difference.squared_norm_l2()
}

/// The `W` that minimises `|to - from W|² + shift |W - prior|²`.
pub(super) fn ridge_regression(from: &Mat<f64>, to: &Mat<f64>, shift: f64, prior: &Mat<f64>) -> Result<Mat<f64>> {
    let mut normal_matrix = gram(from.as_ref());
    add_ridge(&mut normal_matrix, shift);
    let mut right_side = product(from.transpose(), to.as_ref());
    add_scaled(right_side.as_mut(), shift, prior.as_ref());
    Ok(Cholesky::new(normal_matrix)?.solve(right_side.as_ref()))
}

/// For each row b of `correlations`, the code `a` that minimises `a G a' - 2 a·b + sparsity |a|₁`, where G is
/// `atom_gram`. Coordinate descent begins at the same row of `start`.
pub(super) fn lasso(atom_gram: &Mat<f64>, correlations: &Mat<f64>, sparsity: f64, start: &Mat<f64>) -> Mat<f64> {
    let mut residuals = correlations.clone();
    add_product(residuals.as_mut(), -1.0, start.as_ref(), atom_gram.as_ref());
    let solve_row = |row: usize| {
        let mut code: Vec<f64> = start.row(row).iter().copied().collect();
        let mut residual: Vec<f64> = residuals.row(row).iter().copied().collect();
        for _ in 0..MAX_SWEEPS {
            if sweep(atom_gram, sparsity, &mut code, &mut residual) < TOLERANCE {
                break;
            }
        }
        code
    };
    let codes: Vec<f64> = (0..start.nrows()).into_par_iter().flat_map_iter(solve_row).collect();
    MatRef::from_row_major_slice(&codes, start.nrows(), start.ncols()).to_owned()
}

/// Minimises over each coefficient in turn, keeping `residual` equal to `b - a G`. Returns the largest change.
fn sweep(atom_gram: &Mat<f64>, sparsity: f64, code: &mut [f64], residual: &mut [f64]) -> f64 {
    let mut largest_change = 0.0f64;
    for atom in 0..code.len() {
        let squared_norm = atom_gram[(atom, atom)];
        let correlation = residual[atom] + squared_norm * code[atom];
        let best = if squared_norm > 0.0 { soft_threshold(correlation, sparsity / 2.0) / squared_norm } else { 0.0 };
        let change = best - code[atom];
        if change != 0.0 {
            code[atom] += change;
            for (residual, overlap) in residual.iter_mut().zip(atom_gram.col_as_slice(atom)) {
                *residual -= change * overlap;
            }
            largest_change = largest_change.max(change.abs());
        }
    }
    largest_change
}

/// Moves `value` towards 0 by `threshold`, stopping at 0.
fn soft_threshold(value: f64, threshold: f64) -> f64 {
    let magnitude = value.abs() - threshold;
    if magnitude > 0.0 { magnitude.copysign(value) } else { 0.0 }
}
