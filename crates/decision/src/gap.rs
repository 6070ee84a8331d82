//! The ratio test (Lowe, 2004), as a gap between a probe's two nearest identities.
//!
//! Where points are spread evenly, the ratio of the second nearest distance to the nearest follows Pareto's law
//! (Facco et al., 2017). Its logarithm, the gap, is then exponential whatever the local density. So a probe that is far
//! from everything, as a profile is, scores on the same scale as one that is near everything.

/// A gap between references counts as this much at most, so that one picture under two names cannot decide a mean.
const MAX_REFERENCE_GAP: f64 = 2.0;

/// `ln(second / nearest)`, and 0 for a tie.
pub(crate) fn gap(nearest: f32, second: f32) -> f64 {
    if nearest == second { 0.0 } else { (f64::from(second) / f64::from(nearest)).ln() }
}

/// A probe's nearest reference.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Nearest {
    pub row: usize,
    pub distance: f32,
    /// The gap to the nearest other identity. None if there is no other.
    pub gap: Option<f64>,
}

impl Nearest {
    /// Among references that are given as rows and their distances.
    pub fn among(references: &[(usize, f32)], identity_of: impl Fn(usize) -> u64) -> Option<Self> {
        let &(row, distance) = references.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let others = references.iter().filter(|(other, _)| identity_of(*other) != identity_of(row));
        let second = others.map(|(_, distance)| *distance).reduce(f32::min);
        Some(Self { row, distance, gap: second.map(|second| gap(distance, second).min(MAX_REFERENCE_GAP)) })
    }
}
