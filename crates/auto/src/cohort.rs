//! Cohort normalisation: a sample that is close to many training samples is close to everything, so its distances are
//! lengthened by that closeness.
//!
//! The correction is one more coordinate for each side, so templates stay plain vectors.

use crosspose_core::{Rows, Side, Vectors};
use crosspose_search::{Euclidean, distances};
use serde::{Deserialize, Serialize};

/// The most training samples that are kept as a cohort.
pub(crate) const COHORT_ROWS: usize = 384;
const NEIGHBOURS: usize = 20;
pub(crate) const USUAL_STRENGTH: f32 = 0.5;

/// The mean of a sample's least distances to the cohort.
pub(crate) fn remoteness(distances: &[f32]) -> f32 {
    let (mut distances, count) = (distances.to_vec(), distances.len().div_ceil(10).min(NEIGHBOURS));
    distances.select_nth_unstable_by(count - 1, f32::total_cmp);
    distances[..count].sort_unstable_by(f32::total_cmp);
    distances[..count].iter().sum::<f32>() / count as f32
}

/// What is added to all of a sample's distances. `typical` is the distance between unrelated samples.
pub(crate) fn penalty(remoteness: f32, typical: f32, strength: f32) -> f32 {
    strength * (typical - remoteness).max(0.0)
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cohort {
    pub templates: Vectors,
    pub typical: f32,
    pub strength: f32,
}

impl Cohort {
    /// Two values for each template: the root of its penalty in its own side's place, and 0 in the other's.
    pub fn coordinates(&self, side: Side, templates: Rows<'_>) -> Vectors {
        let apart = distances(&Euclidean, templates, self.templates.rows());
        let root = |distances: &[f32]| penalty(remoteness(distances), self.typical, self.strength).sqrt();
        let place = |root: f32| if side == Side::Probe { [root, 0.0] } else { [0.0, root] };
        Vectors::new(apart.rows().iter().map(root).flat_map(place).collect(), 2)
    }
}
