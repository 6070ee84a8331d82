//! Exact search in memory.

use crosspose::core::{CowRows, Error, check_values, require_at_least};
use crosspose::search::{self, Euclidean, Neighbour, Search};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays::{Matrix, matrix, rows};
use crate::error::Result;
use crate::threads::detached;

/// Multiplications between two looks for Ctrl-C, unless that would leave each thread too few probes.
const WORK_PER_STEP: usize = 1 << 34;
const LEAST_PROBES_PER_THREAD: usize = 64;

#[pyclass(frozen, module = "crosspose._native")]
pub struct Index(search::Index<'static>);

#[pymethods]
impl Index {
    #[new]
    fn new(py: Python<'_>, vectors: PyReadonlyArray2<'_, f32>, identities: PyReadonlyArray1<'_, u64>) -> Result<Self> {
        let (vectors, identities) = (rows(&vectors)?, identities.as_array().to_vec());
        if identities.len() != vectors.len() {
            return Err(Error::LabelCount { what: "identities", rows: vectors.len(), labels: identities.len() }.into());
        }
        // A copy, since a later change to the array would make the bounds wrong.
        let build =
            || check_values(vectors).map(|()| search::Index::new(CowRows::from(vectors).into_owned(), identities));
        Ok(Self(detached(py, build)?))
    }

    fn search<'py>(
        &self,
        py: Python<'py>,
        probes: PyReadonlyArray2<'_, f32>,
        k: i64,
    ) -> PyResult<(Matrix<'py>, Matrix<'py, i64>)> {
        let (probes, k) = self.checked(&probes, k)?;
        let step = (WORK_PER_STEP / self.0.rows().values().len().max(1)).max(1);
        let step = step.next_multiple_of(LEAST_PROBES_PER_THREAD * rayon::current_num_threads());
        let mut found: Vec<Neighbour> = Vec::new();
        for first in (0..probes.len()).step_by(step) {
            py.check_signals()?;
            detached(py, || {
                let mut search = Search::new(&Euclidean, probes.slice(first..first + step), k);
                search.scan_index(&self.0);
                found.extend(search.finish().into_iter().flatten());
            });
        }
        let shape = (probes.len(), found.len() / probes.len().max(1));
        let (distances, identities) = found.into_iter().map(|one| (one.distance, one.identity.cast_signed())).unzip();
        Ok((matrix(py, shape, distances), matrix(py, shape, identities)))
    }
}

impl Index {
    fn checked<'a>(&self, probes: &'a PyReadonlyArray2<'_, f32>, k: i64) -> Result<(search::Rows<'a>, usize)> {
        let probes = crosspose::core::Samples::new(rows(probes)?).features(self.0.rows().width())?;
        Ok((probes, require_at_least("k", k.try_into().unwrap_or(0), 1)?))
    }
}
