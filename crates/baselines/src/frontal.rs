//! Samples paired with their identity's frontal appearance, for the methods that know two domains only.

use crosspose_core::{ClassSums, Error, PoseRegions, Result, TrainingSet};
use crosspose_linalg::{Mat, MatRef, gather_rows};

pub(crate) struct FrontalPairs {
    /// The mean frontal sample of each identity that has one.
    pub frontal: Mat<f64>,
    /// The samples of those identities in other poses.
    pub others: Mat<f64>,
    /// For each of `others`, its identity's row in `frontal`.
    pub mates: Vec<usize>,
}

impl FrontalPairs {
    /// `x` has a row for each sample of `data`.
    pub fn new(x: MatRef<'_, f64>, data: &TrainingSet<'_>, regions: &PoseRegions) -> Result<Self> {
        let (front, identities) = (&regions.members()[regions.frontal()?], data.identities());
        let labels: Vec<usize> = front.iter().map(|&row| identities[row]).collect();
        let classes = ClassSums::new(gather_rows(x, front).as_ref(), &labels, data.identity_count());
        let present: Vec<usize> =
            (0..data.identity_count()).filter(|&identity| classes.counts[identity] > 0.0).collect();
        let mate = |row: usize| Some((row, present.binary_search(&identities[row]).ok()?));
        let (others, mates): (Vec<_>, Vec<_>) =
            (0..data.len()).filter(|row| front.binary_search(row).is_err()).filter_map(mate).unzip();
        if others.is_empty() {
            return Err(Error::NoFrontalPairs);
        }
        Ok(Self { frontal: gather_rows(classes.means().as_ref(), &present), others: gather_rows(x, &others), mates })
    }
}
