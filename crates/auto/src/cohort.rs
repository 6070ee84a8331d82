//! Cohort normalisation: a sample that is close to many training samples is close to everything, so a penalty for
//! that closeness is added to its distances. It is the correction for hubs that Conneau et al. (2018) call CSLS.
//!
//! The penalty is one more coordinate for each side, so templates stay plain vectors.

use crosspose_core::{Rows, Side, Vectors};
use crosspose_search::{Euclidean, distances};
use serde::{Deserialize, Serialize};

use crate::canonical::CanonicalSet;
use crate::rows::evenly_spaced;

/// The number of values that the cohort adds to a template.
pub(crate) const COHORT_WIDTH: usize = 2;
/// The most training samples that are kept as a cohort.
pub(crate) const COHORT_ROWS: usize = 384;
/// The squared distance between unit vectors at right angles, which is about that between unrelated samples.
pub(crate) const UNRELATED_DISTANCE: f32 = 2.0;

/// The most samples that one identity gives to a balanced cohort.
const ROWS_PER_IDENTITY: usize = 4;
/// With at least this many identities that have several samples, those with one are left out of a balanced cohort.
const ENOUGH_IDENTITIES: usize = 4;
/// The number of neighbours whose distances are averaged, with the nearest identity among them.
const NEIGHBOURS: usize = 10;
/// The most neighbours whose distances are averaged, without the nearest identity.
const OTHER_NEIGHBOURS: usize = 20;

/// The share of each side's penalty that is added to a distance.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Strengths {
    pub gallery: f32,
    pub probe: f32,
}

/// The training rows that make up a cohort: the same few from each identity.
#[derive(Debug, Clone, Default)]
pub(crate) struct Members {
    pub rows: Vec<usize>,
    /// The identity of each of `rows`.
    pub identities: Vec<usize>,
    /// Whether every identity that the metric was fitted to is there.
    pub is_complete: bool,
}

impl Members {
    /// Picks from `rows` of `data`.
    pub fn balanced(data: &CanonicalSet, rows: &[usize]) -> Self {
        let mut groups: Vec<&[usize]> = data.by_identity(rows).collect();
        if groups.iter().filter(|group| group.len() > 1).count() >= ENOUGH_IDENTITIES {
            groups.retain(|group| group.len() > 1);
        }
        let each = (COHORT_ROWS / groups.len()).clamp(1, ROWS_PER_IDENTITY);
        let rows: Vec<usize> =
            groups.iter().flat_map(|group| group.iter().take(each)).take(COHORT_ROWS).copied().collect();
        Self { identities: data.identities_of(&rows), rows, is_complete: groups.len() <= COHORT_ROWS }
    }

    /// Picks evenly from all of `data`, whatever the rows' identities.
    pub fn evenly_spaced(data: &CanonicalSet) -> Self {
        let rows: Vec<usize> = evenly_spaced(data.identities.len(), COHORT_ROWS).collect();
        Self { identities: data.identities_of(&rows), rows, is_complete: false }
    }
}

/// A sample's penalty at full strength: how much nearer than `unrelated` its nearest cohort samples are.
///
/// `distances` are from the sample to a cohort whose rows have these `identities`. The nearest identity may be the
/// sample's own, and it counts only on the gallery side of a complete cohort. There it offsets the advantage that a
/// metric gives to the identities that it was fitted to, over those enrolled later or from one picture.
pub(crate) fn penalty(distances: &[f32], identities: &[usize], counts_nearest: bool, unrelated: f32) -> f32 {
    let mean_distance = if counts_nearest {
        mean_of_least(distances.to_vec(), NEIGHBOURS.min(distances.len()))
    } else {
        let neighbours = || distances.iter().zip(identities);
        let nearest = neighbours().min_by(|a, b| a.0.total_cmp(b.0)).map(|(_, identity)| identity);
        let others: Vec<f32> =
            neighbours().filter(|(_, identity)| Some(*identity) != nearest).map(|(distance, _)| *distance).collect();
        let count = others.len().div_ceil(10).min(OTHER_NEIGHBOURS);
        mean_of_least(others, count)
    };
    (unrelated - mean_distance).max(0.0)
}

/// The mean of the `count` least values; infinite if that is 0.
fn mean_of_least(mut values: Vec<f32>, count: usize) -> f32 {
    if count == 0 {
        return f32::INFINITY;
    }
    values.select_nth_unstable_by(count - 1, f32::total_cmp);
    let least = &mut values[..count];
    least.sort_unstable_by(f32::total_cmp);
    least.iter().sum::<f32>() / count as f32
}

/// The templates of some training samples, and how a sample's closeness to them becomes its penalty.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cohort {
    pub templates: Vectors,
    /// A number for the identity of each template.
    pub identities: Vec<usize>,
    /// The distance between unrelated samples, at which the penalty is 0.
    #[serde(rename = "typical")]
    unrelated_distance: f32,
    #[serde(rename = "strength")]
    gallery_strength: f32,
    /// None stands for the gallery's strength. It changes no ranking, only which probes pass a threshold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    probe_strength: Option<f32>,
    /// See [`Members::is_complete`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_complete: bool,
}

impl Cohort {
    /// `templates` are those of `members`.
    pub fn new(members: Members, templates: Vectors, unrelated_distance: f32, strengths: Strengths) -> Self {
        Self {
            templates,
            identities: members.identities,
            unrelated_distance,
            gallery_strength: strengths.gallery,
            probe_strength: Some(strengths.probe),
            is_complete: members.is_complete,
        }
    }

    /// Two values for each template: the square root of its penalty in its own side's place, and 0 in the other's.
    pub fn coordinates(&self, side: Side, templates: Rows<'_>) -> Vectors {
        let (column, strength, counts_nearest) = match side {
            Side::Probe => (0, self.probe_strength.unwrap_or(self.gallery_strength), false),
            Side::Gallery => (1, self.gallery_strength, self.is_complete),
        };
        let mut coordinates = Vectors::zeros(templates.len(), COHORT_WIDTH);
        for (row, distances) in distances(&Euclidean, templates, self.templates.rows()).rows().iter().enumerate() {
            let penalty = penalty(distances, &self.identities, counts_nearest, self.unrelated_distance);
            coordinates.row_mut(row)[column] = (strength * penalty).sqrt();
        }
        coordinates
    }
}
