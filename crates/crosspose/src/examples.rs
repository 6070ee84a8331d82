//! Labelled samples in memory, to train or test on.

use std::collections::BTreeMap;

use crosspose_core::{CowRows, wrap_degrees};
use crosspose_dataset::PoseNames;

use crate::error::Result;
use crate::input::Input;
use crate::name::key;
use crate::observation::Observation;

/// What is known of one labelled sample, apart from its features.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Example<'a> {
    pub identity: &'a str,
    /// Its pose in degrees, as it was labelled.
    pub pose: Option<f64>,
    pub observation: Observation,
}

/// Labelled samples, with their features before any weighting.
#[derive(Debug, Clone)]
pub(crate) struct Examples<'a> {
    pub features: CowRows<'a>,
    pub labels: Vec<Example<'a>>,
}

impl<'a> Example<'a> {
    /// A row's labels. A pose that is no angle counts as none.
    pub fn of_row(input: &'a Input, row: usize, poses: &PoseNames, observation: Observation) -> Result<Self> {
        Ok(Self { identity: input.listing.identity(row)?, pose: input.pose(row, poses).ok().flatten(), observation })
    }

    /// Its labelled pose or else, if `estimated` allows it, the detector's.
    pub fn degrees(&self, estimated: bool) -> Option<f64> {
        self.pose.or(self.observation.yaw.filter(|_| estimated))
    }
}

impl<'a> Examples<'a> {
    pub fn select(&self, rows: &[usize]) -> Self {
        Self {
            features: self.features.rows().select(rows).into(),
            labels: rows.iter().map(|&row| self.labels[row]).collect(),
        }
    }

    /// Each one's pose, as [`Example::degrees`] gives it.
    pub fn poses(&self, estimated: bool) -> Vec<Option<f64>> {
        self.labels.iter().map(|label| label.degrees(estimated)).collect()
    }

    pub fn keys(&self) -> Vec<u64> {
        self.labels.iter().map(|label| key(label.identity)).collect()
    }

    /// Each identity's rows, with the most frontal first. Identities are in the order of their keys, which is a fair
    /// draw that does not depend on the features.
    pub fn by_identity(&self) -> Vec<Vec<usize>> {
        let mut groups: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
        for (row, key) in self.keys().into_iter().enumerate() {
            groups.entry(key).or_default().push(row);
        }
        let turn = |row: usize| self.labels[row].degrees(true).map_or(0.0, |degrees| wrap_degrees(degrees).abs());
        for rows in groups.values_mut() {
            let frontal = (0..rows.len()).min_by(|&a, &b| turn(rows[a]).total_cmp(&turn(rows[b]))).unwrap_or(0);
            rows[..=frontal].rotate_right(1);
        }
        groups.into_values().collect()
    }
}

/// At most `count` of `rows`, evenly spaced, starting with the first.
pub(crate) fn evenly_spaced(rows: &[usize], count: usize) -> Vec<usize> {
    let count = count.min(rows.len());
    (0..count).map(|index| rows[index * rows.len() / count]).collect()
}
