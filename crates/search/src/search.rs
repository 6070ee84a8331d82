use rayon::prelude::*;

use crate::distance::{Distance, probes_per_task};
use crate::shortlist::{Neighbour, Shortlist};
use crate::vectors::Rows;

/// Gallery rows in one product: with a task's probes, the distances stay in cache.
const TILE_ROWS: usize = 512;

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
        assert_eq!(gallery.len(), identities.len());
        let (distance, probes) = (self.distance, self.probes);
        let step = probes_per_task(probes.len());
        // With fewer probes than threads, the threads share out the gallery as well.
        let shares = (rayon::current_num_threads() / probes.len().max(1)).max(1);
        let share = gallery.len().div_ceil(shares).max(TILE_ROWS);
        self.lists.par_chunks_mut(step).enumerate().for_each(|(task, lists)| {
            let probes = probes.slice(task * step..(task + 1) * step);
            let scan_share = |(index, identities): (usize, &[u64])| {
                let mut found: Vec<_> = lists.iter().map(Shortlist::fork).collect();
                scan_tiles(distance, probes, gallery.slice(index * share..(index + 1) * share), identities, &mut found);
                found
            };
            for found in identities.par_chunks(share).enumerate().map(scan_share).collect::<Vec<_>>() {
                lists.iter_mut().zip(found).for_each(|(list, found)| list.merge(found));
            }
        });
    }

    /// Each probe's identities, nearest first.
    pub fn finish(self) -> Vec<Vec<Neighbour>> {
        self.lists.into_iter().map(Shortlist::finish).collect()
    }
}

fn scan_tiles(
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
