//! Validation folds that imitate use: unseen identities, a frontal gallery of one sample each, and unseen poses.

use crosspose_core::{TrainingSet, Vectors, wrap_degrees};
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::cohort::members;

/// Validation uses about this many rows at most, so that its cost is bounded.
const VALIDATION_ROWS: usize = 1500;
/// With more rows than that, an identity gives this many at least, and more if identities are few.
const ROWS_PER_IDENTITY: usize = 16;
/// Up to this many rows, further folds hold out poses as well.
const REPEATED_ROWS: usize = 900;

/// Training samples in an order that depends on their content alone, so that neither the order in which they came
/// nor their names can change the model. Each identity's rows are consecutive.
pub(crate) struct Ordered {
    pub features: Vectors,
    /// Rising from 0.
    pub identities: Vec<usize>,
    pub poses: Option<Vec<f64>>,
    /// Each row's pose region, where poses can be grouped.
    regions: Option<Vec<usize>>,
}

/// Rows of an [`Ordered`].
#[derive(Debug, Clone)]
pub(crate) struct Fold {
    pub train: Vec<usize>,
    pub gallery: Vec<usize>,
    pub probes: Vec<usize>,
    /// Each probe's place in `gallery`.
    pub mates: Vec<usize>,
    /// The identity of each of `train`'s cohort.
    pub cohort_identities: Vec<usize>,
}

impl Ordered {
    pub fn new(data: &TrainingSet<'_>) -> Self {
        let features = Vectors::from_f64(data.samples());
        let hash = |row: &[f32]| xxh3_64(&row.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
        let hashes: Vec<u64> = features.rows().values().par_chunks(features.width()).map(hash).collect();
        let mut keys = vec![0u64; data.identity_count()];
        data.identities()
            .iter()
            .zip(&hashes)
            .for_each(|(&identity, hash)| keys[identity] = keys[identity].wrapping_add(*hash));
        let mut order: Vec<usize> = (0..data.len()).collect();
        order.sort_by_key(|&row| (keys[data.identities()[row]], data.identities()[row], hashes[row]));

        let groups = order.chunk_by(|&a, &b| data.identities()[a] == data.identities()[b]);
        let regions = data.regions().ok().map(|regions| {
            let of_rows = regions.of_rows();
            order.iter().map(|&row| of_rows[row]).collect()
        });
        Self {
            features: features.rows().select(&order),
            identities: groups
                .enumerate()
                .flat_map(|(identity, rows)| std::iter::repeat_n(identity, rows.len()))
                .collect(),
            poses: data.poses().map(|poses| order.iter().map(|&row| poses[row]).collect()),
            regions,
        }
    }

    /// The features and identities of the whole set's cohort.
    pub fn cohort(&self) -> (Vectors, Vec<usize>) {
        let rows = members(&(0..self.identities.len()).collect::<Vec<_>>());
        (self.features.rows().select(&rows), rows.iter().map(|&row| self.identities[row]).collect())
    }

    /// The rows of the identities that validation uses, each with its most frontal row first.
    fn groups(&self) -> Vec<Vec<usize>> {
        let all: Vec<usize> = (0..self.identities.len()).collect();
        let mut groups: Vec<Vec<usize>> =
            all.chunk_by(|&a, &b| self.identities[a] == self.identities[b]).map(Vec::from).collect();
        let away = |row: usize| self.poses.as_ref().map_or(0.0, |poses| wrap_degrees(poses[row]).abs());
        let limit = if all.len() > VALIDATION_ROWS {
            ROWS_PER_IDENTITY.max(VALIDATION_ROWS / groups.len())
        } else {
            usize::MAX
        };
        for rows in &mut groups {
            let frontal = (0..rows.len()).min_by(|&a, &b| away(rows[a]).total_cmp(&away(rows[b]))).unwrap_or(0);
            rows.swap(0, frontal);
            rows.truncate(limit);
        }
        // An identity with one sample gives no probe, so those are the first to be left out.
        groups.sort_by_key(|rows| rows.len() < 2);
        let mut room = VALIDATION_ROWS;
        groups
            .into_iter()
            .take_while(|rows| room.checked_sub(rows.len()).inspect(|left| room = *left).is_some())
            .collect()
    }

    /// None if there are too few identities to hold some out.
    pub fn folds(&self) -> Vec<Fold> {
        let groups = self.groups();
        // A fold's model must be nearly the final one, or its impostors come closer and the threshold is too strict.
        // With more folds than five, too few pairs of identities meet.
        let count = (groups.len() / 4).clamp(3, 5).min(groups.len() / 2);
        let hiding = if groups.concat().len() <= REPEATED_ROWS { count.min(3) } else { 0 };
        let fold = |(hides_poses, part): (bool, usize)| {
            let is_held =
                |index: usize| part == if hides_poses { index * hiding / groups.len() } else { index % count };
            let (mut train, mut gallery, mut probes, mut mates) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for (index, rows) in groups.iter().enumerate() {
                if is_held(index) {
                    mates.resize(mates.len() + rows.len() - 1, gallery.len());
                    gallery.push(rows[0]);
                    probes.extend(&rows[1..]);
                } else {
                    train.extend(rows.iter().filter(|&&row| !hides_poses || !self.is_held_pose(row, rows[0], part)));
                }
            }
            let has_pairs = train.windows(2).any(|pair: &[usize]| self.identities[pair[0]] == self.identities[pair[1]]);
            let cohort_identities = members(&train).into_iter().map(|row| self.identities[row]).collect();
            (has_pairs && gallery.len() > 1 && !probes.is_empty()).then_some(Fold {
                train,
                gallery,
                probes,
                mates,
                cohort_identities,
            })
        };
        (0..count).map(|part| (false, part)).chain((0..hiding).map(|part| (true, part))).filter_map(fold).collect()
    }

    /// Every third region, but never the frontal one.
    fn is_held_pose(&self, row: usize, frontal: usize, part: usize) -> bool {
        self.regions.as_ref().is_some_and(|regions| regions[row] != regions[frontal] && regions[row] % 3 == part)
    }
}

impl Fold {
    /// How many probes are nearer to their mate than to any other row, given each probe's distance to each.
    pub fn hits(&self, distances: &[f32]) -> usize {
        let is_hit =
            |&(row, &mate): &(&[f32], &usize)| row.iter().filter(|&&distance| distance <= row[mate]).count() == 1;
        distances.chunks_exact(self.gallery.len()).zip(&self.mates).filter(is_hit).count()
    }

    /// Each probe's distance to its mate.
    pub fn genuine<'a>(&'a self, distances: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        distances.chunks_exact(self.gallery.len()).zip(&self.mates).map(|(row, &mate)| row[mate])
    }

    /// Each probe's distances to the other rows, probe after probe.
    pub fn impostors<'a>(&'a self, distances: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        let others = |(row, &mate): (&'a [f32], &usize)| row[..mate].iter().chain(&row[mate + 1..]).copied();
        distances.chunks_exact(self.gallery.len()).zip(&self.mates).flat_map(others)
    }
}

/// How often one probe's mate is no nearer than another's nearest impostor, over all pairs of probes. No threshold can
/// accept the first of such a pair and refuse the second, were it a stranger.
pub(crate) fn confusion(folds: &[Fold], distances: &[Vec<f32>]) -> usize {
    let (mut mates, mut strangers) = (Vec::new(), Vec::new());
    for (fold, all) in folds.iter().zip(distances) {
        let impostors: Vec<f32> = fold.impostors(all).collect();
        let nearest = |own: &[f32]| own.iter().copied().fold(f32::INFINITY, f32::min);
        mates.extend(fold.genuine(all));
        strangers.extend(impostors.chunks_exact(fold.gallery.len() - 1).map(nearest));
    }
    strangers.sort_unstable_by(f32::total_cmp);
    mates.iter().map(|mate| strangers.partition_point(|stranger| stranger <= mate)).sum()
}

#[cfg(test)]
mod tests {
    use crosspose_linalg::Mat;

    use super::*;

    #[test]
    fn confusion_counts_the_pairs_that_no_threshold_separates() {
        let fold = Fold {
            train: Vec::new(),
            gallery: vec![0; 3],
            probes: vec![0; 3],
            mates: vec![0, 2, 1],
            cohort_identities: Vec::new(),
        };
        // Every probe ranks its mate first. Mates are at 1, 4 and 6, and nearest impostors at 2, 6 and 9.
        assert_eq!(confusion(&[fold], &[vec![1.0, 3.0, 2.0, 6.0, 8.0, 4.0, 9.0, 6.0, 9.5]]), 3);
    }

    #[test]
    fn folds_hold_out_identities_enrol_the_front_and_hide_poses() {
        let (x, poses) =
            (Mat::from_fn(60, 2, |i, j| ((i * i + j) as f64).sin()), [-60.0, -30.0, 0.0, 30.0, 60.0].repeat(12));
        let data = Ordered::new(
            &TrainingSet::new(x.as_ref(), (0..60).map(|row| row / 5)).unwrap().with_poses(&poses).unwrap(),
        );
        let (folds, pose) = (data.folds(), |row: &usize| data.poses.as_ref().unwrap()[*row]);
        assert_eq!(folds.iter().map(|fold| fold.train.len()).collect::<Vec<_>>(), [40, 40, 40, 24, 24, 40]);
        for Fold { train, gallery, probes, mates, .. } in &folds {
            assert!(
                gallery.len() == 4
                    && gallery.iter().all(|row| pose(row) == 0.0)
                    && probes.iter().all(|row| pose(row) != 0.0)
            );
            assert!(
                probes
                    .iter()
                    .zip(mates)
                    .all(|(&probe, &mate)| data.identities[probe] == data.identities[gallery[mate]])
            );
            assert!(train.iter().all(|&row| gallery.iter().all(|&held| data.identities[row] != data.identities[held])));
        }
    }
}
