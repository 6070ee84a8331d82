//! Sharing a search out among threads.

use std::ops::Range;

use crosspose_linalg::Rows;
use rayon::prelude::*;

use crate::distance::{Distance, probes_per_task};
use crate::index::Index;
use crate::kernel::Kernel;
use crate::shortlist::{Neighbour, Shortlist};

/// Gallery rows in one product: with a task's probes, the distances stay in cache.
const TILE_ROWS: usize = 512;
/// From this many probes, a compact copy saves more than it takes to make.
const PROBES_WORTH_A_COPY: usize = 48;
/// A thread is not worth waking for fewer gallery values.
const VALUES_PER_SHARE: usize = 1 << 19;

/// The `k` nearest identities for each of some probes, over a gallery that may arrive in pieces.
pub struct Search<'a> {
    distance: &'a dyn Distance,
    probes: Rows<'a>,
    lists: Vec<Shortlist>,
}

impl<'a> Search<'a> {
    /// A search that has seen no gallery rows yet.
    pub fn new(distance: &'a dyn Distance, probes: Rows<'a>, k: usize) -> Self {
        Self { distance, probes, lists: vec![Shortlist::new(k); probes.len()] }
    }

    /// Compares every probe with these rows, on all threads. `identities` has an entry for each row.
    pub fn scan(&mut self, gallery: Rows<'_>, identities: &[u64]) {
        let worth_a_copy = self.distance.is_euclidean() && self.probes.len() >= PROBES_WORTH_A_COPY;
        self.scan_index(&Index::with_kernel(gallery, identities, Kernel::available().find(|_| worth_a_copy)));
    }

    /// Compares every probe with the rows of an index, on all threads.
    pub fn scan_index(&mut self, index: &Index<'_>) {
        let Self { distance, probes, .. } = *self;
        let rows = index.rows().len();
        let compact = index.compact.as_ref().filter(|_| distance.is_euclidean());
        assert!(compact.is_none() || probes.width() == index.rows().width());
        let offer = |probes: Rows<'_>, range: Range<usize>, lists: &mut [Shortlist]| match compact {
            Some(compact) => index.offer(compact, probes, range, lists),
            None => offer_tiles(distance, probes, index.rows().slice(range.clone()), &index.identities[range], lists),
        };
        // With few probes, the threads share out the gallery instead, and each reads only its part.
        let shares = if probes.len() < 4 * rayon::current_num_threads() { rayon::current_num_threads() } else { 1 };
        let share =
            rows.div_ceil(shares).max(VALUES_PER_SHARE / index.rows().width()).max(1).next_multiple_of(TILE_ROWS);
        if share < rows {
            let scan_share = |first: usize| {
                let mut found: Vec<_> = self.lists.iter().map(Shortlist::fork).collect();
                offer(probes, first..rows.min(first + share), &mut found);
                found
            };
            for found in (0..rows).into_par_iter().step_by(share).map(scan_share).collect::<Vec<_>>() {
                self.lists.iter_mut().zip(found).for_each(|(list, found)| list.merge(found));
            }
        } else {
            let step = probes_per_task(probes.len());
            let tasks = self.lists.par_chunks_mut(step).enumerate();
            tasks.for_each(|(task, lists)| offer(probes.slice(task * step..(task + 1) * step), 0..rows, lists));
        }
    }

    /// Each probe's identities, nearest first.
    pub fn finish(self) -> Vec<Vec<Neighbour>> {
        self.lists.into_iter().map(Shortlist::finish).collect()
    }
}

fn offer_tiles(
    distance: &dyn Distance,
    probes: Rows<'_>,
    gallery: Rows<'_>,
    identities: &[u64],
    lists: &mut [Shortlist],
) {
    let mut scratch = vec![0.0; probes.len() * TILE_ROWS.min(gallery.len())];
    for (tile, identities) in identities.chunks(TILE_ROWS).enumerate() {
        let rows = gallery.slice(tile * TILE_ROWS..(tile + 1) * TILE_ROWS);
        distance.offer(probes, rows, identities, lists, &mut scratch[..probes.len() * rows.len()]);
    }
}
