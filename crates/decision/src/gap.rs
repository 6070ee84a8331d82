//! The ratio test (Lowe, 2004), as a gap between a probe's two nearest identities.
//!
//! Where points are spread evenly, the ratio of the second nearest distance to the nearest follows Pareto's law
//! (Facco et al., 2017). Its logarithm, the gap, is then exponential whatever the local density. So a probe that is far
//! from everything, as a profile is, scores on the same scale as one that is near everything.

use crosspose_linalg::Rows;
use crosspose_search::{Distance, distances};

/// A gap between references counts as this much at most, so that one picture under two names cannot decide a mean.
const MAX_REFERENCE_GAP: f64 = 2.0;

/// Templates with the key of each one's identity.
#[derive(Debug, Clone, Copy)]
pub struct References<'a> {
    /// The templates.
    pub templates: Rows<'a>,
    /// For each template, a number that stands for its identity's name.
    pub keys: &'a [u64],
}

impl References<'_> {
    /// At most the first `count`.
    pub(crate) fn first(self, count: usize) -> Self {
        Self { templates: self.templates.slice(0..count), keys: &self.keys[..count.min(self.keys.len())] }
    }
}

/// `ln(second / nearest)`, and 0 for a tie.
pub(crate) fn gap(nearest: f32, second: f32) -> f64 {
    if nearest == second { 0.0 } else { (f64::from(second) / f64::from(nearest)).ln() }
}

/// A probe's nearest reference.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Nearest {
    pub row: usize,
    pub distance: f32,
    /// The gap to the second nearest. None if there is no second.
    pub gap: Option<f64>,
}

impl Nearest {
    /// Among references given as rows and their distances.
    pub fn among(references: impl Iterator<Item = (usize, f32)>) -> Option<Self> {
        let mut nearest: Option<(usize, f32)> = None;
        let mut second = f32::INFINITY;
        for (row, distance) in references {
            match nearest {
                Some((_, least)) if least <= distance => second = second.min(distance),
                _ => {
                    second = nearest.map_or(second, |(_, least)| least);
                    nearest = Some((row, distance));
                }
            }
        }
        let (row, distance) = nearest?;
        let gap = second.is_finite().then(|| gap(distance, second).min(MAX_REFERENCE_GAP));
        Some(Self { row, distance, gap })
    }
}

/// Each probe's distances to the references of other identities, as rows and distances.
pub(crate) fn impostor_distances(
    distance: &dyn Distance,
    probes: References<'_>,
    references: References<'_>,
) -> Vec<Vec<(usize, f32)>> {
    if references.keys.is_empty() {
        return Vec::new();
    }
    let all = distances(distance, probes.templates, references.templates);
    let others = |(distances, key): (&[f32], &u64)| {
        distances.iter().copied().enumerate().filter(|&(row, _)| references.keys[row] != *key).collect()
    };
    all.rows().iter().zip(probes.keys).map(others).collect()
}

/// The gap of each probe that is searched as a stranger: among references of one row each, less its own identity.
pub(crate) fn stranger_gaps(distance: &dyn Distance, probes: References<'_>, references: References<'_>) -> Vec<f64> {
    let searches = impostor_distances(distance, probes, references);
    searches.into_iter().filter_map(|search| Nearest::among(search.into_iter())?.gap).collect()
}
