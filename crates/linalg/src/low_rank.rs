//! Factors of semidefinite matrices by pivoted Cholesky, at a small part of the cost of an eigendecomposition.

use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Mat, MatRef};

use crate::error::{Result, require_finite};
use crate::matrix::gather_rows;
use crate::product::{add_product, gram, parallelism};
use crate::tabulate::tabulate;

/// Columns that are found between two updates of the rest, so that most of the work is a matrix product.
const PANEL: usize = 32;

/// The factor `L` of a semidefinite matrix, and the row that each of its columns was pivoted on.
fn pivoted_cholesky(mut rest: Mat<f64>) -> Result<(Mat<f64>, Vec<usize>)> {
    require_finite(rest.as_ref())?;
    let n = rest.nrows();
    let mut remaining: Vec<f64> = (0..n).map(|i| rest[(i, i)]).collect();
    let noise = remaining.iter().copied().fold(0.0, f64::max) * f64::EPSILON * n.max(16) as f64;
    let mut factor = Mat::<f64>::zeros(n, n);
    let mut pivots = Vec::new();
    while let Some(pivot) =
        (0..n).filter(|&i| remaining[i] > noise).max_by(|&a, &b| remaining[a].total_cmp(&remaining[b]))
    {
        let rank = pivots.len();
        let first = rank / PANEL * PANEL;
        let panel = factor.subcols(first, rank - first);
        let mut column = rest.subcols(pivot, 1).to_owned();
        add_product(column.as_mut(), -1.0, panel, panel.subrows(pivot, 1).transpose());
        let scale = remaining[pivot].sqrt().recip();
        for ((value, raw), remaining) in
            factor.col_as_slice_mut(rank).iter_mut().zip(column.col_as_slice(0)).zip(&mut remaining)
        {
            *value = raw * scale;
            *remaining -= *value * *value;
        }
        remaining[pivot] = 0.0;
        pivots.push(pivot);
        if pivots.len().is_multiple_of(PANEL) {
            let panel = factor.subcols(first, PANEL);
            add_product(rest.as_mut(), -1.0, panel, panel.transpose());
        }
    }
    factor.truncate(n, pivots.len());
    Ok((factor, pivots))
}

/// `L` with `L L' = a` and as many columns as `a` has rank, for an `a` that is positive semidefinite already.
pub fn low_rank_factor(a: Mat<f64>) -> Result<Mat<f64>> {
    Ok(pivoted_cholesky(a)?.0)
}

/// Some columns, as coordinates in an orthonormal basis of their span.
///
/// It works from their Gram matrix, so a direction that they reach by under about 1e-7 of their length is left out.
#[derive(Debug, Clone)]
pub struct Span {
    /// An orthonormal basis, with as many columns as the rank.
    pub basis: Mat<f64>,
    /// Each given column's coordinates in the basis, as a column.
    pub coordinates: Mat<f64>,
}

impl Span {
    /// The span of the columns of `a`.
    pub fn of(a: MatRef<'_, f64>) -> Result<Self> {
        let (factor, pivots) = pivoted_cholesky(gram(a))?;
        let rank = pivots.len();
        let triangle = gather_rows(factor.as_ref(), &pivots);
        let mut basis = tabulate(a.nrows(), rank, |i, j| a[(i, pivots[j])]);
        let par = parallelism(rank * rank * a.nrows() / 2);
        solve_lower_triangular_in_place(triangle.as_ref(), basis.as_mut().transpose_mut(), par);
        Ok(Self { basis, coordinates: factor.transpose().to_owned() })
    }
}
