//! The path between two subspaces.

use crosspose::core::{Error, Mat};
use crosspose::linalg;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

use crate::arrays::{Matrix, matrix};
use crate::error::Result;
use crate::threads::detached;

#[pyclass(frozen, module = "crosspose._native")]
pub struct Geodesic(linalg::Geodesic);

#[pymethods]
impl Geodesic {
    #[new]
    fn new(py: Python<'_>, start: PyReadonlyArray2<'_, f64>, end: PyReadonlyArray2<'_, f64>) -> Result<Self> {
        let bases = [start.as_array(), end.as_array()];
        detached(py, || {
            let [start, end] = bases.map(|basis| Mat::from_fn(basis.nrows(), basis.ncols(), |i, j| basis[[i, j]]));
            Ok(Self(linalg::Geodesic::new(start.as_ref(), end.as_ref()).map_err(Error::from)?))
        })
    }

    fn angles(&self) -> &[f64] {
        self.0.angles()
    }

    fn at<'py>(&self, py: Python<'py>, t: f64) -> Matrix<'py, f64> {
        let basis = detached(py, || self.0.at(t));
        matrix(py, basis.shape(), basis.row_iter().flat_map(|row| row.iter().copied()).collect())
    }
}
