//! Which samples train, which are enrolled and which are probes.

use std::collections::BTreeMap;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::error::Error;

const MAX_SPLITS: usize = 1000;

/// One split, as indices of samples.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Protocol {
    /// The samples that are learned from.
    pub train: Vec<usize>,
    /// The samples that are enrolled.
    pub gallery: Vec<usize>,
    /// The samples that are identified.
    pub probes: Vec<usize>,
}

/// Repeated seeded splits in which no identity both trains and tests.
#[derive(Debug, Clone, PartialEq)]
pub struct RandomSplits {
    /// The number of splits.
    pub count: usize,
    /// The share of identities that train.
    pub train_share: f64,
    /// The share of the other identities that are left out of the gallery, for an open-set test.
    pub unenrolled_share: f64,
    /// The same seed and names give the same splits.
    pub seed: u64,
}

impl Default for RandomSplits {
    fn default() -> Self {
        Self { count: 5, train_share: 0.5, unenrolled_share: 0.0, seed: 0 }
    }
}

impl RandomSplits {
    /// Splits samples with these identities. `enrol` is given a test identity's samples in random order, and returns
    /// those that go in the gallery; the rest are probes.
    pub fn draw(&self, identities: &[&str], enrol: impl Fn(&[usize]) -> Vec<usize>) -> Result<Vec<Protocol>, Error> {
        let is_share = |share: f64| (0.0..1.0).contains(&share);
        if !(1..=MAX_SPLITS).contains(&self.count) || !is_share(self.train_share) || !is_share(self.unenrolled_share) {
            return Err(Error::Protocol(format!(
                "there must be 1 to {MAX_SPLITS} splits, and shares from 0 to below 1"
            )));
        }
        let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        identities.iter().enumerate().for_each(|(row, name)| by_name.entry(name).or_default().push(row));
        let mut groups: Vec<Vec<usize>> = by_name.into_values().collect();
        let training = (groups.len() as f64 * self.train_share).round() as usize;
        let unenrolled = ((groups.len() - training) as f64 * self.unenrolled_share).round() as usize;
        if groups.len() - training - unenrolled < 2 {
            return Err(Error::Protocol(format!(
                "too few identities ({}) to train on some and enrol 2 others; add identities, or a \"split\" column",
                groups.len()
            )));
        }
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let split = |_| {
            groups.shuffle(&mut random);
            let mut protocol = Protocol { train: groups[..training].concat(), ..Protocol::default() };
            for (index, rows) in groups[training..].iter_mut().enumerate() {
                rows.shuffle(&mut random);
                let enrolled = enrol(rows);
                protocol.probes.extend(rows.iter().filter(|row| !enrolled.contains(row)));
                protocol.gallery.extend(enrolled.into_iter().filter(|_| index >= unenrolled));
            }
            protocol.train.sort_unstable();
            protocol.gallery.sort_unstable();
            protocol.probes.sort_unstable();
            protocol
        };
        Ok((0..self.count).map(split).collect())
    }
}
