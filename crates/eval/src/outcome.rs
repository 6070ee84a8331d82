//! What became of one probe.

use std::collections::HashMap;

use crate::assess::Label;

/// Pose groups are numbered below this.
pub const MAX_POSE_GROUPS: usize = 64;

/// How a probe's own identity fared.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Mate {
    /// Its place among the identities, from 1, after all that are as close.
    pub rank: usize,
    /// The mean precision at each of its templates, not interpolated.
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
    /// The probe.
    pub label: Label,
    /// Its own identity's result, if that is enrolled.
    pub mate: Option<Mate>,
    /// The nearest gallery row of any other identity, and the distance to it.
    pub rival: Option<(usize, f32)>,
}

/// The gallery's rows grouped by identity.
#[derive(Debug, Clone)]
pub struct Identities<'a> {
    gallery: &'a [Label],
    /// The distinct identities, in order of appearance.
    distinct: Vec<usize>,
    /// Each row's place in `distinct`.
    places: Vec<usize>,
}

impl<'a> Identities<'a> {
    /// Groups the rows.
    pub fn new(gallery: &'a [Label]) -> Self {
        let (mut distinct, mut known) = (Vec::new(), HashMap::new());
        let mut place = |label: &Label| {
            *known.entry(label.identity).or_insert_with(|| {
                distinct.push(label.identity);
                distinct.len() - 1
            })
        };
        Self { gallery, places: gallery.iter().map(&mut place).collect(), distinct }
    }

    /// The distinct identities.
    pub fn distinct(&self) -> &[usize] {
        &self.distinct
    }

    /// Each distinct identity with the distance to its nearest row, given one probe's distance to every row.
    pub fn nearest(&self, distances: &[f32]) -> impl Iterator<Item = (usize, f32)> {
        let mut nearest = vec![f32::INFINITY; self.distinct.len()];
        self.places.iter().zip(distances).for_each(|(&place, &distance)| nearest[place] = nearest[place].min(distance));
        self.distinct.iter().copied().zip(nearest)
    }

    /// `impostor` is told the distance of every other identity.
    pub(crate) fn judge(&self, label: Label, distances: &[f32], mut impostor: impl FnMut(f32)) -> Outcome {
        let rows = |own: bool| {
            let chosen = self.gallery.iter().zip(distances).enumerate();
            chosen
                .filter(move |(_, (row, _))| (row.identity == label.identity) == own)
                .map(|(index, (_, &d))| (index, d))
        };
        let mut mates: Vec<(usize, f32)> = rows(true).collect();
        mates.sort_by(|a, b| a.1.total_cmp(&b.1));
        let genuine = mates.first().map_or(f32::NEG_INFINITY, |mate| mate.1);

        let mut rank = 1;
        for (_, distance) in self.nearest(distances).filter(|(identity, _)| *identity != label.identity) {
            rank += usize::from(distance <= genuine);
            impostor(distance);
        }
        // How many other rows come just before each of the identity's own.
        let mut before = vec![0usize; mates.len() + 1];
        let (mut rival, mut rival_by_pose) = (None::<(usize, f32)>, [f32::INFINITY; MAX_POSE_GROUPS]);
        for (row, distance) in rows(false) {
            before[mates.partition_point(|mate| mate.1 < distance)] += 1;
            if rival.is_none_or(|(_, best)| distance < best) {
                rival = Some((row, distance));
            }
            if let Some(pose) = self.gallery[row].pose {
                rival_by_pose[pose] = rival_by_pose[pose].min(distance);
            }
        }
        let mate = mates.first().map(|&(row, distance)| {
            let (mut misses, mut precision, mut enrolled_poses, mut winning_poses) = (0, 0.0, 0, 0);
            for (hits, (&(row, distance), before)) in (1..).zip(mates.iter().zip(before)) {
                misses += before;
                precision += hits as f64 / (hits + misses) as f64;
                if let Some(pose) = self.gallery[row].pose {
                    enrolled_poses |= 1 << pose;
                    winning_poses |= u64::from(distance < rival_by_pose[pose]) << pose;
                }
            }
            Mate {
                rank,
                average_precision: precision / mates.len() as f64,
                row,
                distance,
                enrolled_poses,
                winning_poses,
            }
        });
        Outcome { label, mate, rival }
    }
}
