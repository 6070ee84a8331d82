//! Cohort normalisation: a sample that is close to many training samples is close to everything, so its distances are
//! lengthened by that closeness.
//!
//! The correction is one more coordinate for each side, so templates stay plain vectors.

use crosspose_core::{Rows, Side, Vectors};
use crosspose_search::{Euclidean, distances};
use serde::{Deserialize, Serialize};

use crate::channel::spaced;

/// The most training samples that are kept as a cohort.
const COHORT_ROWS: usize = 384;
const NEIGHBOURS: usize = 20;
pub(crate) const USUAL_STRENGTH: f32 = 0.5;

/// How much of each side's penalty counts.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Strengths {
    pub gallery: f32,
    pub probe: f32,
}

/// Those of `rows` that make up a cohort.
pub(crate) fn members(rows: &[usize]) -> Vec<usize> {
    spaced(rows.len(), COHORT_ROWS).into_iter().map(|index| rows[index]).collect()
}

/// The mean of a sample's least distances to the cohort, whose rows have these identities.
///
/// The nearest identity is left out. It may be the sample's own, and an identity that also trained must not pay for
/// being close to itself.
pub(crate) fn remoteness(distances: &[f32], identities: &[usize]) -> f32 {
    let rows = || distances.iter().zip(identities);
    let nearest = rows().min_by(|a, b| a.0.total_cmp(b.0)).map(|(_, identity)| identity);
    let mut distances: Vec<f32> =
        rows().filter(|(_, identity)| Some(*identity) != nearest).map(|(distance, _)| *distance).collect();
    let count = distances.len().div_ceil(10).min(NEIGHBOURS);
    if count == 0 {
        return f32::INFINITY;
    }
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
    /// A number for each template.
    pub identities: Vec<usize>,
    pub typical: f32,
    pub strength: f32,
    /// Where it differs from the gallery's. It changes no ranking, only which probes pass a threshold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe_strength: Option<f32>,
}

impl Cohort {
    /// Two values for each template: the root of its penalty in its own side's place, and 0 in the other's.
    pub fn coordinates(&self, side: Side, templates: Rows<'_>) -> Vectors {
        let apart = distances(&Euclidean, templates, self.templates.rows());
        let strength = self.probe_strength.filter(|_| side == Side::Probe).unwrap_or(self.strength);
        let root = |distances: &[f32]| penalty(remoteness(distances, &self.identities), self.typical, strength).sqrt();
        let place = |root: f32| if side == Side::Probe { [root, 0.0] } else { [0.0, root] };
        Vectors::new(apart.rows().iter().map(root).flat_map(place).collect(), 2)
    }
}
