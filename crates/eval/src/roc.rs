//! The exact ROC from two passes over the impostor distances, which are never stored.
//!
//! The curve only turns at genuine distances, so it is enough to count the impostors between them. The equal error
//! rate may fall on an impostor's distance: the first pass finds the upper half of its bits, and the second the lower.

use serde::Serialize;

/// The number of bits in half of a key.
const HALF: u32 = 16;

/// A number that sorts as the distance does.
fn key(distance: f32) -> u32 {
    let bits = (distance + 0.0).to_bits();
    if bits >> 31 == 0 { bits | 1 << 31 } else { !bits }
}

/// What happens when distances up to a threshold are accepted.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct OperatingPoint {
    /// The share of impostor comparisons accepted.
    pub far: f64,
    /// The share of genuine comparisons accepted.
    pub tar: f64,
}

/// The receiver operating characteristic.
#[derive(Debug, Clone, PartialEq)]
pub struct Roc {
    /// The curve's corners, from (0, 0) to (1, 1).
    pub points: Vec<OperatingPoint>,
    /// The mean of FAR and FRR at the threshold where they are closest; of two such, the stricter.
    pub eer: f64,
    /// The number of impostor comparisons.
    pub impostors: u64,
}

impl Roc {
    /// The curve of finite distances that are all in memory. None if either kind is missing.
    pub fn new(genuine: &[f32], impostor: &[f32]) -> Option<Self> {
        let mut first = FirstPass::new();
        impostor.iter().for_each(|&distance| first.add_impostor(distance));
        let thresholds = first.finish(genuine)?;
        let mut second = SecondPass::new(&thresholds);
        impostor.iter().for_each(|&distance| second.add_impostor(distance));
        Some(second.finish())
    }

    /// The area under the curve. A tie counts a half.
    pub fn auc(&self) -> f64 {
        self.points.array_windows().map(|[from, to]| (to.far - from.far) * (from.tar + to.tar) / 2.0).sum()
    }

    /// The best TAR with FAR at or under `target`, at the least FAR that gives it. None with fewer than `1 / target`
    /// impostors, since such a rate cannot be measured.
    pub fn at_far(&self, target: f64) -> Option<OperatingPoint> {
        let allowed = &self.points[..self.points.partition_point(|point| point.far <= target * (1.0 + 1e-12))];
        let best = allowed.last()?.tar;
        (self.impostors as f64 * target >= 1.0 - 1e-12)
            .then(|| allowed[allowed.partition_point(|point| point.tar < best)])
    }
}

fn add_counts(sum: &mut [u64], other: &[u64]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
}

/// A histogram of the impostor distances, which locates the equal error rate coarsely.
pub(crate) struct FirstPass {
    /// Impostors by the upper half of their key.
    coarse: Vec<u64>,
}

impl FirstPass {
    pub fn new() -> Self {
        Self { coarse: vec![0; 1 << HALF] }
    }

    pub fn add_impostor(&mut self, distance: f32) {
        self.coarse[(key(distance) >> HALF) as usize] += 1;
    }

    pub fn merge(&mut self, other: &Self) {
        add_counts(&mut self.coarse, &other.coarse);
    }

    pub fn finish(self, genuine: &[f32]) -> Option<Thresholds> {
        let mut genuine: Vec<u32> = genuine.iter().copied().map(key).collect();
        genuine.sort_unstable();
        let mut thresholds =
            Thresholds { genuine, impostors: self.coarse.iter().sum(), crossing: 0, before_crossing: 0 };
        if thresholds.genuine.is_empty() || thresholds.impostors == 0 {
            return None;
        }
        for count in self.coarse {
            if thresholds.imbalance(
                thresholds.before_crossing + count,
                thresholds.rejected(thresholds.crossing << HALF | 0xffff),
            ) >= 0
            {
                break;
            }
            thresholds.crossing += 1;
            thresholds.before_crossing += count;
        }
        Some(thresholds)
    }
}

/// The thresholds at which the second pass counts impostors.
pub(crate) struct Thresholds {
    /// The sorted keys of the genuine distances.
    genuine: Vec<u32>,
    impostors: u64,
    /// The upper half of the key at which FAR reaches FRR, and the impostors below that.
    crossing: u32,
    before_crossing: u64,
}

impl Thresholds {
    fn rejected(&self, threshold: u32) -> usize {
        self.genuine.len() - self.genuine.partition_point(|&key| key <= threshold)
    }

    /// FAR less FRR, scaled to a whole number.
    fn imbalance(&self, accepted: u64, rejected: usize) -> i128 {
        i128::from(accepted) * self.genuine.len() as i128 - rejected as i128 * i128::from(self.impostors)
    }
}

/// The exact counts of impostors at each threshold.
pub(crate) struct SecondPass<'a> {
    thresholds: &'a Thresholds,
    /// For each genuine key, the impostors since the one before, then those equal to it.
    gaps: Vec<u64>,
    /// Impostors in the crossing, by the lower half of their key.
    fine: Vec<u64>,
}

impl<'a> SecondPass<'a> {
    pub fn new(thresholds: &'a Thresholds) -> Self {
        Self { thresholds, gaps: vec![0; 2 * thresholds.genuine.len() + 1], fine: vec![0; 1 << HALF] }
    }

    pub fn add_impostor(&mut self, distance: f32) {
        let key = key(distance);
        let next = self.thresholds.genuine.partition_point(|&genuine| genuine < key);
        self.gaps[2 * next + usize::from(self.thresholds.genuine.get(next) == Some(&key))] += 1;
        if key >> HALF == self.thresholds.crossing {
            self.fine[(key & 0xffff) as usize] += 1;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        add_counts(&mut self.gaps, &other.gaps);
        add_counts(&mut self.fine, &other.fine);
    }

    pub fn finish(self) -> Roc {
        let Thresholds { genuine, impostors, .. } = self.thresholds;
        let point = |accepted: u64, hits: usize| OperatingPoint {
            far: accepted as f64 / *impostors as f64,
            tar: hits as f64 / genuine.len() as f64,
        };
        let mut points = vec![point(0, 0)];
        let mut accepted = 0;
        let mut hits = 0;
        for equal in genuine.chunk_by(|a, b| a == b) {
            accepted += self.gaps[2 * hits];
            points.push(point(accepted, hits));
            accepted += self.gaps[2 * hits + 1];
            hits += equal.len();
            points.push(point(accepted, hits));
        }
        points.push(point(*impostors, hits));
        points.dedup();
        let (accepted, rejected) = self.closest_rates();
        let OperatingPoint { far, tar: frr } = point(accepted, rejected);
        Roc { points, eer: (far + frr) / 2.0, impostors: *impostors }
    }

    /// The false accepts and false rejects at the equal error rate.
    fn closest_rates(&self) -> (u64, usize) {
        let thresholds = self.thresholds;
        let start = thresholds.crossing << HALF;
        let mut accepted = thresholds.before_crossing;
        let mut rejected = start.checked_sub(1).map_or(thresholds.genuine.len(), |key| thresholds.rejected(key));
        for (low, count) in (0..).zip(&self.fine) {
            let previous = (accepted, rejected);
            let shortfall = -thresholds.imbalance(accepted, rejected);
            accepted += count;
            rejected = thresholds.rejected(start | low);
            let excess = thresholds.imbalance(accepted, rejected);
            if excess >= 0 {
                return if excess < shortfall { (accepted, rejected) } else { previous };
            }
        }
        (accepted, rejected)
    }
}
