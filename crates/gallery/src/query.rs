//! What a search asks for.

use crosspose_search::{Distance, Rows};

use crate::progress::{Progress, SILENT};

/// A search for the nearest identities.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    /// How templates are compared.
    pub distance: &'a dyn Distance,
    /// The probes' templates.
    pub probes: Rows<'a>,
    /// How many identities to find for each probe.
    pub k: usize,
    /// Whether to use the database's HNSW index, which may miss some of the nearest.
    pub approximate: bool,
    /// Told how far the search has come.
    pub progress: Progress<'a>,
}

impl<'a> Query<'a> {
    /// An exact search that reports to nobody.
    pub fn new(distance: &'a dyn Distance, probes: Rows<'a>, k: usize) -> Self {
        Self { distance, probes, k, approximate: false, progress: SILENT }
    }
}
