//! `crosspose._native`: conversions between Python and the `crosspose` crate. The package in `python/` is the public
//! face, and `python/crosspose/_native.pyi` lists what is here.

mod arrays;
mod error;
mod gallery;
mod geometry;
mod index;
mod metrics;
mod model;
mod samples;
mod task;
mod threads;

/// It keeps large matrices in huge pages. With the system's, a large fit spends a tenth of its time on page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        gallery::Gallery,
        geometry::Geodesic,
        index::Index,
        metrics::{evaluate, identification, verification},
        model::{Model, cluster, detect, extract, options_of},
        task::Task,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and returns its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<std::ffi::OsString>) -> u8 {
        crate::threads::detached(py, || crosspose_cli::run(words))
    }
}
