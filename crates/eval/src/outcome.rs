//! The result of one probe's search.

use std::collections::HashMap;

use crate::label::{Label, MAX_POSE_GROUPS};

/// How a probe's own identity fared.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mate {
    /// Its rank among the identities, or under the camera rule among the gallery rows. It counts from 1, and comes
    /// after all that are as close.
    pub rank: usize,
    /// The mean of the precisions at each of its templates, not interpolated.
    pub average_precision: f64,
    /// Its nearest gallery row.
    pub row: usize,
    /// The distance to that row.
    pub distance: f32,
    /// A bit for each pose group in which it is enrolled.
    pub(crate) enrolled_poses: u64,
    /// A bit for each pose group within which it is the nearest identity.
    pub(crate) winning_poses: u64,
}

/// One probe's result.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Outcome {
    /// The probe's label.
    pub label: Label,
    /// Its own identity's result, if that is enrolled.
    pub mate: Option<Mate>,
    /// The nearest gallery row of any other identity, and the distance to it.
    pub nearest_impostor: Option<(usize, f32)>,
}

/// What a rank counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RankBy {
    Identity,
    Row,
}

/// The gallery's rows grouped by identity.
#[derive(Debug, Clone)]
pub struct Identities<'a> {
    gallery: &'a [Label],
    /// The distinct identities, in order of appearance.
    distinct: Vec<usize>,
    /// For each row, the index of its identity in `distinct`.
    indices: Vec<usize>,
}

impl<'a> Identities<'a> {
    /// Groups the rows of `gallery`.
    pub fn new(gallery: &'a [Label]) -> Self {
        let mut distinct = Vec::new();
        let mut known = HashMap::new();
        let index_of = |label: &Label| {
            *known.entry(label.identity).or_insert_with(|| {
                distinct.push(label.identity);
                distinct.len() - 1
            })
        };
        let indices = gallery.iter().map(index_of).collect();
        Self { gallery, distinct, indices }
    }

    /// The distinct identities, in order of appearance.
    pub(crate) fn distinct(&self) -> &[usize] {
        &self.distinct
    }

    /// Each distinct identity with the distance to its nearest row, given one probe's distance to every row.
    pub fn nearest(&self, distances: &[f32]) -> impl Iterator<Item = (usize, f32)> {
        let mut nearest = vec![f32::INFINITY; self.distinct.len()];
        for (&index, &distance) in self.indices.iter().zip(distances) {
            nearest[index] = nearest[index].min(distance);
        }
        self.distinct.iter().copied().zip(nearest)
    }

    /// The distance to each identity other than the probe's own.
    pub(crate) fn impostors(&self, probe: Label, distances: &[f32]) -> impl Iterator<Item = f32> {
        self.nearest(distances).filter(move |(identity, _)| *identity != probe.identity).map(|(_, distance)| distance)
    }

    /// The result of a probe with these distances to the gallery's rows. Rows of its own identity count only if they
    /// are `eligible`. `on_impostor` is given the distance to every other identity.
    pub(crate) fn outcome(
        &self,
        probe: Label,
        distances: &[f32],
        rank_by: RankBy,
        eligible: impl Fn(usize) -> bool,
        mut on_impostor: impl FnMut(f32),
    ) -> Outcome {
        let rows = || distances.iter().copied().enumerate();
        let is_genuine = |row: usize| self.gallery[row].identity == probe.identity;
        let mut mates: Vec<(usize, f32)> = rows().filter(|&(row, _)| is_genuine(row) && eligible(row)).collect();
        mates.sort_by(|a, b| a.1.total_cmp(&b.1));

        let genuine = mates.first().map_or(f32::NEG_INFINITY, |mate| mate.1);
        let mut identities_ahead = 0;
        for distance in self.impostors(probe, distances) {
            identities_ahead += usize::from(distance <= genuine);
            on_impostor(distance);
        }

        // The number of impostor rows between each of the mate's rows and the one before it.
        let mut gaps = vec![0usize; mates.len() + 1];
        let mut nearest_impostor: Option<(usize, f32)> = None;
        let mut impostor_by_pose = [f32::INFINITY; MAX_POSE_GROUPS];
        for (row, distance) in rows().filter(|&(row, _)| !is_genuine(row)) {
            gaps[mates.partition_point(|mate| mate.1 < distance)] += 1;
            if nearest_impostor.is_none_or(|(_, nearest)| distance < nearest) {
                nearest_impostor = Some((row, distance));
            }
            if let Some(pose) = self.gallery[row].pose {
                impostor_by_pose[pose] = impostor_by_pose[pose].min(distance);
            }
        }

        let mut enrolled_poses = 0;
        let mut winning_poses = 0;
        for &(row, distance) in &mates {
            if let Some(pose) = self.gallery[row].pose {
                enrolled_poses |= 1 << pose;
                winning_poses |= u64::from(distance < impostor_by_pose[pose]) << pose;
            }
        }
        let mate = mates.first().map(|&(row, distance)| Mate {
            rank: 1 + if rank_by == RankBy::Row { gaps[0] } else { identities_ahead },
            average_precision: average_precision(&gaps[..mates.len()]),
            row,
            distance,
            enrolled_poses,
            winning_poses,
        });
        Outcome { label: probe, mate, nearest_impostor }
    }
}

/// The average precision of a ranking, given the number of misses between each hit and the one before it.
fn average_precision(gaps: &[usize]) -> f64 {
    let mut misses = 0;
    let mut sum = 0.0;
    for (hits, gap) in (1..).zip(gaps) {
        misses += gap;
        sum += hits as f64 / (hits + misses) as f64;
    }
    sum / gaps.len() as f64
}
