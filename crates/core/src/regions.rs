//! Pose angles grouped into the few regions that methods learn from.

use crate::error::{Error, Result};

/// Up to this many distinct angles are taken as the data's own regions.
const MAX_LABELLED_POSES: usize = 24;
/// Continuous angles get a region for about this many samples, up to [`MAX_CONTINUOUS_REGIONS`].
const SAMPLES_PER_REGION: usize = 40;
/// The most regions that continuous angles are grouped into by default.
const MAX_CONTINUOUS_REGIONS: usize = 7;
/// Angles this close, in degrees, are one pose measured with noise.
pub const SAME_POSE: f64 = 10.0;

/// The same direction as `degrees`, above -180 and up to 180.
pub fn wrap_degrees(degrees: f64) -> f64 {
    let wrapped = degrees - 360.0 * (degrees / 360.0).round();
    // Adding 0 turns -0 into 0.
    if wrapped <= -180.0 { 180.0 } else { wrapped + 0.0 }
}

/// At least two regions of pose, in order of angle, each with at least two samples.
#[derive(Debug, Clone, PartialEq)]
pub struct PoseRegions {
    centres: Vec<f64>,
    members: Vec<Vec<usize>>,
    /// The angle nearest to 0, and its region.
    most_frontal: (f64, usize),
}

impl PoseRegions {
    /// Groups angles in degrees.
    ///
    /// A few distinct angles each stay a region. Many are merged, neighbour with neighbour and least added variance
    /// first, down to `max_regions` or a number that suits the sample count. A region with too few samples for this
    /// many identities joins a neighbour, since the smallest region limits what all of them can learn.
    pub fn group(poses: &[f64], identity_count: usize, max_regions: Option<usize>) -> Result<Self> {
        let angles = unwrap_rear(poses);
        let mut order: Vec<usize> = (0..angles.len()).collect();
        order.sort_by(|&a, &b| angles[a].total_cmp(&angles[b]));
        let group_by = |key: fn(f64) -> f64| -> Vec<Group> {
            order.chunk_by(|&a, &b| key(angles[a]) == key(angles[b])).map(|rows| Group::new(rows, &angles)).collect()
        };
        let mut groups = group_by(|angle| angle);
        let continuous = max_regions.is_none() && groups.len() > MAX_LABELLED_POSES;
        // Whole degrees bound the merging's work.
        if groups.len() > 360 {
            groups = group_by(f64::round);
        }

        let default_limit = if continuous {
            (angles.len() / SAMPLES_PER_REGION).clamp(3, MAX_CONTINUOUS_REGIONS)
        } else {
            MAX_LABELLED_POSES
        };
        let min_samples = (identity_count / 2).clamp(2, 32);
        merge_while(&mut groups, max_regions.unwrap_or(default_limit).max(2), |_, _| true);
        merge_while(&mut groups, 2, |a, b| continuous && b.centre - a.centre < SAME_POSE);
        merge_while(&mut groups, 2, |a, b| a.rows.len().min(b.rows.len()) < min_samples);
        if groups.len() < 2 || groups.iter().any(|group| group.rows.len() < 2) {
            return Err(Error::OnePose);
        }

        let mut regions = Self { centres: Vec::new(), members: Vec::new(), most_frontal: (f64::INFINITY, 0) };
        for (region, mut group) in groups.into_iter().enumerate() {
            for &row in &group.rows {
                if angles[row].abs() < regions.most_frontal.0.abs() {
                    regions.most_frontal = (angles[row], region);
                }
            }
            group.rows.sort_unstable();
            regions.centres.push(wrap_degrees(group.centre));
            regions.members.push(group.rows);
        }
        Ok(regions)
    }

    /// Each region's mean angle.
    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    /// Each region's rows.
    pub fn members(&self) -> &[Vec<usize>] {
        &self.members
    }

    /// Each row's region.
    pub fn of_rows(&self) -> Vec<usize> {
        let mut regions = vec![0; self.members.iter().map(Vec::len).sum()];
        for (region, rows) in self.members.iter().enumerate() {
            rows.iter().for_each(|&row| regions[row] = region);
        }
        regions
    }

    /// The region that holds the angle nearest to 0, which must be within 10 degrees of it.
    pub fn frontal(&self) -> Result<usize> {
        match self.most_frontal {
            (angle, region) if angle.abs() <= SAME_POSE => Ok(region),
            (nearest, _) => Err(Error::NoFrontalPose { nearest }),
        }
    }
}

impl std::fmt::Display for PoseRegions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // Adding 0 turns -0 into 0.
        let to_one_decimal = |degrees: &f64| ((degrees * 10.0).round() / 10.0 + 0.0).to_string();
        let centres: Vec<String> = self.centres.iter().map(to_one_decimal).collect();
        f.write_str(&centres.join(", "))
    }
}

/// Angles from -180 to 180, except that a rear pose measured on both sides of 180 is kept together above it.
fn unwrap_rear(poses: &[f64]) -> Vec<f64> {
    let angles: Vec<f64> = poses.iter().map(|&pose| wrap_degrees(pose)).collect();
    let mut sorted = angles.clone();
    sorted.sort_by(f64::total_cmp);
    let straddles = sorted.first().zip(sorted.last()).is_some_and(|(first, last)| first + 360.0 - last < SAME_POSE);
    let before_first_gap = sorted.array_windows().find(|[pose, next]| next - pose >= SAME_POSE).map(|&[pose, _]| pose);
    let cut = before_first_gap.filter(|&cut| straddles && cut < -135.0).unwrap_or(-180.0);
    angles.into_iter().map(|angle| if angle <= cut { angle + 360.0 } else { angle }).collect()
}

/// The index of the centre closest to `pose`, going either way round.
pub(crate) fn nearest_centre(centres: &[f64], pose: f64) -> usize {
    let distance = |region: &usize| wrap_degrees(centres[*region] - pose).abs();
    (0..centres.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
}

/// A cluster of rows with neighbouring angles, on its way to being a region.
struct Group {
    centre: f64,
    rows: Vec<usize>,
}

impl Group {
    fn new(rows: &[usize], angles: &[f64]) -> Self {
        let first = angles[rows[0]];
        let centre = first + rows.iter().map(|&row| angles[row] - first).sum::<f64>() / rows.len() as f64;
        Self { centre, rows: rows.to_vec() }
    }

    /// Ward's criterion: the variance that merging adds.
    fn merge_cost(&self, next: &Self) -> f64 {
        let (a, b) = (self.rows.len() as f64, next.rows.len() as f64);
        a * b / (a + b) * (self.centre - next.centre).powi(2)
    }
}

/// Merges the cheapest `eligible` pair of neighbours until there is none, or only `min_groups` remain.
fn merge_while(groups: &mut Vec<Group>, min_groups: usize, eligible: impl Fn(&Group, &Group) -> bool) {
    while groups.len() > min_groups {
        let pairs = groups.array_windows().enumerate().filter(|(_, [group, next])| eligible(group, next));
        let costs = pairs.map(|(index, pair)| (index, pair[0].merge_cost(&pair[1])));
        let Some((index, _)) = costs.min_by(|a, b| a.1.total_cmp(&b.1)) else { return };
        let next = groups.remove(index + 1);
        let group = &mut groups[index];
        let share = next.rows.len() as f64 / (group.rows.len() + next.rows.len()) as f64;
        group.centre += share * (next.centre - group.centre);
        group.rows.extend(next.rows);
    }
}
