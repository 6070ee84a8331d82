//! NumPy's arrays as rows, and back, with no copy.

use crosspose::core::{Rows, Vectors};
use numpy::ndarray::Array2;
use numpy::{Element, IntoPyArray, PyArray2, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::error::{Result, invalid};

pub type Matrix<'py, T = f32> = Bound<'py, PyArray2<T>>;

/// The package has put the array in C order.
pub fn rows<'a>(array: &'a PyReadonlyArray2<'_, f32>) -> Result<Rows<'a>> {
    match array.as_slice() {
        Ok(values) if array.is_c_contiguous() && array.shape()[1] > 0 => Ok(Rows::new(values, array.shape()[1])),
        _ => Err(invalid("vectors need at least one value each")),
    }
}

pub fn matrix<T: Element>(py: Python<'_>, shape: (usize, usize), values: Vec<T>) -> Matrix<'_, T> {
    Array2::from_shape_vec(shape, values).expect("the values fill the shape").into_pyarray(py)
}

pub fn from_vectors(py: Python<'_>, vectors: Vectors) -> Matrix<'_> {
    matrix(py, (vectors.len(), vectors.width()), vectors.into_values())
}
