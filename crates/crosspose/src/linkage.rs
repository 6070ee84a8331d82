//! Average-linkage clustering under the squared Euclidean distance.
//!
//! The mean distance between two clusters' members is the distance between their centroids plus both their variances,
//! so no matrix of distances is needed. Average linkage is reducible: merging never brings a cluster nearer to a third.
//! All pairs of reciprocal nearest neighbours can therefore merge at once (Bruynooghe, 1977; Murtagh, 1983).

use crosspose_core::{Progress, Result, Rows, Vectors};
use crosspose_search::{Euclidean, Index, Search, squared_distance};

/// Clusters that are searched for between two reports of progress.
const CLUSTERS_PER_STEP: usize = 4096;

/// A group of rows.
#[derive(Debug, Clone)]
pub(crate) struct Cluster {
    pub members: Vec<usize>,
    centroid: Vec<f32>,
    /// The members' mean squared distance from the centroid.
    variance: f32,
}

impl Cluster {
    /// `members` must not be empty.
    pub fn of(rows: Rows<'_>, members: &[usize]) -> Self {
        let single = |&row: &usize| Self { members: vec![row], centroid: rows.row(row).into(), variance: 0.0 };
        members.iter().map(single).reduce(Self::merged).expect("a cluster has a member")
    }

    /// The mean distance between two of its members. None if it has only one.
    pub fn spread(&self) -> Option<f32> {
        let count = self.members.len() as f32;
        (count > 1.0).then(|| 2.0 * self.variance * count / (count - 1.0))
    }

    fn merged(mut self, other: Self) -> Self {
        let share = other.members.len() as f32 / (self.members.len() + other.members.len()) as f32;
        let between = share * (1.0 - share) * squared_distance(&self.centroid, &other.centroid);
        self.variance += share * (other.variance - self.variance) + between;
        self.centroid.iter_mut().zip(other.centroid).for_each(|(own, other)| *own += share * (other - *own));
        self.members.extend(other.members);
        self
    }
}

/// For each of the `asked` clusters, the nearest other one among `candidates`, and the mean distance to it.
pub(crate) fn nearest_clusters(
    clusters: &[Cluster],
    asked: &[usize],
    candidates: &[usize],
    progress: Progress<'_>,
) -> Result<Vec<Option<(usize, f32)>>> {
    // Each side has a coordinate of its own for the root of its variance, so that the two variances add.
    let points = |indices: &[usize], side: usize| {
        let width = clusters.first().map_or(0, |cluster| cluster.centroid.len());
        let mut points = Vectors::zeros(indices.len(), width + 2);
        for (row, &index) in indices.iter().enumerate() {
            points.row_mut(row)[..width].copy_from_slice(&clusters[index].centroid);
            points.row_mut(row)[width + side] = clusters[index].variance.sqrt();
        }
        points
    };
    let index = Index::new(points(candidates, 0), candidates.iter().map(|&index| index as u64).collect::<Vec<_>>());
    let mut nearest = Vec::with_capacity(asked.len());
    for step in asked.chunks(CLUSTERS_PER_STEP) {
        progress.step("comparing", nearest.len(), asked.len())?;
        let probes = points(step, 1);
        let mut search = Search::new(&Euclidean, probes.rows(), 2);
        search.scan_index(&index);
        for (&own, found) in step.iter().zip(search.finish()) {
            let other = found.into_iter().find(|neighbour| neighbour.identity != own as u64);
            nearest.push(other.map(|neighbour| (neighbour.identity as usize, neighbour.distance)));
        }
    }
    Ok(nearest)
}

/// Merges clusters until no two have a mean distance within `threshold`.
pub(crate) fn agglomerate(mut clusters: Vec<Cluster>, threshold: f32, progress: Progress<'_>) -> Result<Vec<Cluster>> {
    let mut active: Vec<usize> = (0..clusters.len()).collect();
    let mut stale = active.clone();
    let mut nearest = vec![None; clusters.len()];
    while active.len() > 1 {
        for (&index, found) in stale.iter().zip(nearest_clusters(&clusters, &stale, &active, progress)?) {
            nearest[index] = found.filter(|&(_, distance)| distance <= threshold);
        }
        // A cluster with no neighbour within the threshold will never gain one.
        active.retain(|&index| nearest[index].is_some());
        let mut changed = vec![false; clusters.len()];
        for (first, second) in pairs_to_merge(&active, &nearest) {
            let absorbed =
                Cluster { members: std::mem::take(&mut clusters[second].members), ..clusters[second].clone() };
            clusters[first] = clusters[first].clone().merged(absorbed);
            changed[first] = true;
            changed[second] = true;
        }
        active.retain(|&index| !clusters[index].members.is_empty());
        let is_stale = |&index: &usize| changed[index] || nearest[index].is_some_and(|(other, _)| changed[other]);
        stale = active.iter().copied().filter(is_stale).collect();
    }
    clusters.retain(|cluster| !cluster.members.is_empty());
    Ok(clusters)
}

/// The reciprocal nearest neighbours. If rounding has left none, the closest pair stands in.
fn pairs_to_merge(active: &[usize], nearest: &[Option<(usize, f32)>]) -> Vec<(usize, usize)> {
    let links = || active.iter().filter_map(|&index| nearest[index].map(|(other, distance)| (index, other, distance)));
    let is_reciprocal =
        |&(index, other, _): &(usize, usize, f32)| index < other && nearest[other].is_some_and(|back| back.0 == index);
    let mut pairs: Vec<_> = links().filter(is_reciprocal).collect();
    if pairs.is_empty() {
        pairs.extend(links().min_by(|a, b| a.2.total_cmp(&b.2)));
    }
    pairs.into_iter().map(|(first, second, _)| (first, second)).collect()
}

/// The middle one of some values. None if there are none.
pub(crate) fn median(values: impl Iterator<Item = f32>) -> Option<f32> {
    let mut values: Vec<f32> = values.collect();
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Merges the closest pair, by the mean of its members' distances, one pair at a time.
    fn by_definition(rows: Rows<'_>, threshold: f32) -> Vec<Vec<usize>> {
        let mut clusters: Vec<Vec<usize>> = (0..rows.len()).map(|row| vec![row]).collect();
        loop {
            let linkage = |(a, b): (usize, usize)| {
                let pairs = clusters[a].iter().flat_map(|&x| clusters[b].iter().map(move |&y| (x, y)));
                let sum: f32 = pairs.map(|(x, y)| squared_distance(rows.row(x), rows.row(y))).sum();
                (a, b, sum / (clusters[a].len() * clusters[b].len()) as f32)
            };
            let pairs = (0..clusters.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            match pairs.map(linkage).min_by(|x, y| x.2.total_cmp(&y.2)) {
                Some((a, b, distance)) if distance <= threshold => {
                    let absorbed = clusters.remove(b);
                    clusters[a].extend(absorbed);
                }
                _ => return clusters,
            }
        }
    }

    #[test]
    fn it_gives_the_clusters_of_the_definition() {
        let sorted = |mut clusters: Vec<Vec<usize>>| {
            clusters.iter_mut().for_each(|members| members.sort_unstable());
            clusters.sort();
            clusters
        };
        for seed in 0..40 {
            let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
            let points = Vectors::new((0..3 * seed).map(|_| random.random()).collect(), 3);
            let threshold = random.random_range(0.0..0.7);
            let singles = (0..points.len()).map(|row| Cluster::of(points.rows(), &[row])).collect();
            let found = agglomerate(singles, threshold, Progress::SILENT).unwrap();
            let found = found.into_iter().map(|cluster| cluster.members).collect();
            assert_eq!(sorted(found), sorted(by_definition(points.rows(), threshold)), "seed {seed}");
        }
    }
}
