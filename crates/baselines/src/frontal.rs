//! Samples paired with their identity's frontal appearance, for the methods that know two domains only.

use crosspose_core::{ClassSums, Error, PoseRegions, Result, TrainingSet};
use crosspose_linalg::{Mat, MatRef, gather_rows};

/// Each non-frontal sample, paired with its identity's mean frontal sample.
pub(crate) struct FrontalPairs {
    /// The mean frontal sample of each identity that has one.
    pub frontal: Mat<f64>,
    /// The samples of those identities in other poses.
    pub others: Mat<f64>,
    /// For each of `others`, its identity's row in `frontal`.
    pub mates: Vec<usize>,
}

impl FrontalPairs {
    /// Pairs the rows of `x`, which has one for each sample of `data`. Identities with no frontal sample are left out.
    pub fn new(x: MatRef<'_, f64>, data: &TrainingSet<'_>, regions: &PoseRegions) -> Result<Self> {
        let frontal_rows = &regions.members()[regions.frontal()?];
        let labels: Vec<usize> = frontal_rows.iter().map(|&row| data.identities()[row]).collect();
        let classes = ClassSums::new(gather_rows(x, frontal_rows).as_ref(), &labels, data.identity_count());
        let seen_frontally: Vec<usize> =
            (0..data.identity_count()).filter(|&identity| classes.counts[identity] > 0.0).collect();

        let mut other_rows = Vec::new();
        let mut mates = Vec::new();
        for (row, identity) in data.identities().iter().enumerate() {
            let is_frontal = frontal_rows.binary_search(&row).is_ok();
            if !is_frontal && let Ok(mate) = seen_frontally.binary_search(identity) {
                other_rows.push(row);
                mates.push(mate);
            }
        }
        if other_rows.is_empty() {
            return Err(Error::NoFrontalPairs);
        }
        let frontal = gather_rows(classes.means().as_ref(), &seen_frontally);
        Ok(Self { frontal, others: gather_rows(x, &other_rows), mates })
    }
}
