//! Validation folds that imitate use: unseen identities, a frontal gallery of one sample each, and unseen poses.

use crosspose_core::wrap_degrees;

use crate::canonical::CanonicalSet;
use crate::cohort::Members;

/// Validation uses at most this many rows, so that its cost is bounded.
const VALIDATION_ROWS: usize = 1500;
/// In a larger set, an identity gives up to this many rows, or more if identities are few.
const ROWS_PER_IDENTITY: usize = 16;
/// A set of up to this many rows gets a second round of folds, which hold out poses as well.
const SMALL_SET_ROWS: usize = 320;
/// The number of folds in that round, each of which holds out every third pose region.
const POSE_FOLDS: usize = 3;

/// One split of a [`CanonicalSet`], as numbers of its rows.
#[derive(Debug, Clone, Default)]
pub(crate) struct Fold {
    pub train: Vec<usize>,
    /// One row of each identity that is held out.
    pub gallery: Vec<usize>,
    /// The other rows of those identities.
    pub probes: Vec<usize>,
    /// The position in `gallery` of each probe's mate.
    pub mates: Vec<usize>,
    /// The cohort among `train`.
    pub cohort: Members,
}

impl Fold {
    /// The folds of `data`; none if it has too few identities to hold some out.
    pub fn all(data: &CanonicalSet) -> Vec<Self> {
        let groups = validation_groups(data);
        // Each fold's model should be nearly the final one, but with more than five too few pairs of identities meet.
        let count = (groups.len() / 4).clamp(3, 5).min(groups.len() / 2);
        let mut folds = Vec::new();
        for fold in 0..count {
            folds.extend(Self::new(data, &groups, |group| group % count == fold, None));
        }
        if groups.iter().map(Vec::len).sum::<usize>() <= SMALL_SET_ROWS {
            let count = count.min(POSE_FOLDS);
            for fold in 0..count {
                folds.extend(Self::new(data, &groups, |group| group * count / groups.len() == fold, Some(fold)));
            }
        }
        folds
    }

    /// Holds out the `groups` that `is_held` picks. Training also goes without every third pose region from
    /// `first_held_region` on, except the frontal one. None if that leaves nothing to learn from or to test.
    fn new(
        data: &CanonicalSet,
        groups: &[Vec<usize>],
        is_held: impl Fn(usize) -> bool,
        first_held_region: Option<usize>,
    ) -> Option<Self> {
        let mut fold = Self::default();
        for (group, rows) in groups.iter().enumerate() {
            let (&frontal, others) = rows.split_first()?;
            if is_held(group) {
                fold.mates.extend(others.iter().map(|_| fold.gallery.len()));
                fold.probes.extend(others);
                fold.gallery.push(frontal);
            } else {
                let has_held_pose = |row: usize| {
                    data.regions.as_ref().is_some_and(|regions| {
                        regions[row] != regions[frontal] && Some(regions[row] % POSE_FOLDS) == first_held_region
                    })
                };
                fold.train.extend(rows.iter().filter(|&&row| !has_held_pose(row)));
            }
        }
        let has_matched_pair = data.by_identity(&fold.train).any(|rows| rows.len() > 1);
        if !has_matched_pair || fold.gallery.len() < 2 || fold.probes.is_empty() {
            return None;
        }
        fold.cohort = Members::balanced(data, &fold.train);
        Some(fold)
    }

    /// For each probe, its row of `distances` to the gallery and the position of its mate.
    pub fn searches<'a>(&'a self, distances: &'a [f32]) -> impl Iterator<Item = (&'a [f32], usize)> {
        distances.chunks_exact(self.gallery.len()).zip(self.mates.iter().copied())
    }
}

/// For each fold, each probe's distance to each gallery row.
pub(crate) type FoldDistances = Vec<Vec<f32>>;

/// The share of the folds' probes that are nearer to their mate than to any other gallery row.
pub(crate) fn rank1(folds: &[Fold], distances: &FoldDistances) -> f64 {
    let searches = || folds.iter().zip(distances).flat_map(|(fold, distances)| fold.searches(distances));
    let is_hit = |&(row, mate): &(&[f32], usize)| row.iter().filter(|&&distance| distance <= row[mate]).count() == 1;
    searches().filter(is_hit).count() as f64 / searches().count() as f64
}

/// The rows of each identity that validation uses, with its most frontal row first.
fn validation_groups(data: &CanonicalSet) -> Vec<Vec<usize>> {
    let all = data.all_rows();
    let mut groups: Vec<Vec<usize>> = data.by_identity(&all).map(Vec::from).collect();
    let yaw = |row: usize| data.poses.as_ref().map_or(0.0, |poses| wrap_degrees(poses[row]).abs());
    let limit =
        if all.len() > VALIDATION_ROWS { ROWS_PER_IDENTITY.max(VALIDATION_ROWS / groups.len()) } else { all.len() };
    for rows in &mut groups {
        let frontal = (0..rows.len()).min_by(|&a, &b| yaw(rows[a]).total_cmp(&yaw(rows[b]))).unwrap_or(0);
        rows.swap(0, frontal);
        rows.truncate(limit);
    }
    // An identity with one sample gives no probe, so those are the first to be left out.
    groups.sort_by_key(|rows| rows.len() < 2);
    let mut total = 0;
    groups.retain(|rows| {
        total += rows.len();
        total <= VALIDATION_ROWS
    });
    groups
}

#[cfg(test)]
mod tests {
    use crosspose_core::TrainingSet;
    use crosspose_linalg::Mat;

    use super::*;

    #[test]
    fn folds_hold_out_identities_enrol_the_front_and_hide_poses() {
        let x = Mat::from_fn(60, 2, |i, j| ((i * i + j) as f64).sin());
        let poses = [-60.0, -30.0, 0.0, 30.0, 60.0].repeat(12);
        let training = TrainingSet::new(x.as_ref(), (0..60).map(|row| row / 5)).unwrap().with_poses(&poses).unwrap();
        let data = CanonicalSet::new(&training);
        let folds = Fold::all(&data);
        assert_eq!(folds.iter().map(|fold| fold.train.len()).collect::<Vec<_>>(), [40, 40, 40, 24, 24, 40]);

        let is_frontal = |row: &usize| data.poses.as_ref().unwrap()[*row] == 0.0;
        for Fold { train, gallery, probes, mates, .. } in &folds {
            assert!(gallery.len() == 4 && gallery.iter().all(is_frontal) && !probes.iter().any(is_frontal));
            let held = data.identities_of(gallery);
            assert_eq!(data.identities_of(probes), mates.iter().map(|&mate| held[mate]).collect::<Vec<_>>());
            assert!(data.identities_of(train).iter().all(|identity| !held.contains(identity)));
        }
    }
}
