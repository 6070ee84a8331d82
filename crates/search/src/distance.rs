//! What a method must supply to be searched.

use crosspose_linalg::{MatMut, MatRef, Rows, Vectors, product_f32};
use rayon::prelude::*;

use crate::shortlist::Shortlist;

/// A way to compare probe templates with gallery templates. Smaller is closer.
pub trait Distance: Sync {
    /// Writes every probe's distance to every gallery row into `out`, probe after probe, on the calling thread.
    fn fill(&self, probes: Rows<'_>, gallery: Rows<'_>, out: &mut [f32]);

    /// Whether this is the squared Euclidean distance, which has faster ways.
    fn is_euclidean(&self) -> bool {
        false
    }

    /// Offers each probe's shortlist every gallery row that could enter it. `scratch` has room for every pair.
    fn offer(
        &self,
        probes: Rows<'_>,
        gallery: Rows<'_>,
        identities: &[u64],
        lists: &mut [Shortlist],
        scratch: &mut [f32],
    ) {
        self.fill(probes, gallery, scratch);
        for (list, distances) in lists.iter_mut().zip(scratch.chunks_exact(gallery.len())) {
            identities.iter().zip(distances).for_each(|(&identity, &distance)| list.offer(identity, distance));
        }
    }
}

/// Probes in one task: enough for an efficient product, unless that would leave a thread idle.
pub(crate) fn probes_per_task(probes: usize) -> usize {
    probes.div_ceil(rayon::current_num_threads()).clamp(1, 128)
}

/// Every distance, a row for each probe, on all threads.
///
/// # Panics
/// If the gallery is empty.
pub fn distances(distance: &dyn Distance, probes: Rows<'_>, gallery: Rows<'_>) -> Vectors {
    let mut all = Vectors::zeros(probes.len(), gallery.len());
    let step = probes_per_task(probes.len());
    all.values_mut()
        .par_chunks_mut(step * gallery.len())
        .enumerate()
        .for_each(|(task, out)| distance.fill(probes.slice(task * step..(task + 1) * step), gallery, out));
    all
}

/// Writes the dot product of every row of `a` with every row of `b` into `out`, by one matrix product on the calling
/// thread.
pub fn dot_products(a: MatRef<'_, f32>, b: MatRef<'_, f32>, out: &mut [f32]) {
    product_f32(MatMut::from_column_major_slice_mut(out, b.nrows(), a.nrows()), b, a.transpose());
}
