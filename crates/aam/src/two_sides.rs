//! The paper's general case: probes and gallery with features of different dimension.

use std::collections::HashMap;
use std::hash::Hash;

use crosspose_core::{Error, Fit, Fitted, LinearMap, Progress, Result, TrainingSet, View, canonical_maps};
use crosspose_linalg::{Mat, MatRef, scale_columns};

use crate::model::{AamModel, Routing};
use crate::params::Aam;
use crate::training_pose::TrainingPose;

/// The ridge of the CCA that gives the start, relative to the mean variance.
const START_RIDGE: f64 = 0.3;

impl Aam {
    /// Learns from two sides whose features need have nothing in common, not even their number. Each side is its
    /// samples and their identities. The solver starts from the sides' canonical correlations.
    pub fn fit_sides<L: Hash + Eq>(
        &self,
        probe: (MatRef<'_, f64>, &[L]),
        gallery: (MatRef<'_, f64>, &[L]),
    ) -> Result<Fitted<AamModel>> {
        self.check()?;
        let mut numbers = HashMap::new();
        for name in probe.1.iter().chain(gallery.1) {
            let next = numbers.len();
            numbers.entry(name).or_insert(next);
        }
        let reduce = |(samples, names): (MatRef<'_, f64>, &[L])| -> Result<(LinearMap, TrainingPose)> {
            // Neither side's units may outweigh the other's.
            let pca = TrainingSet::new(samples, names)?.unit_variance_pca(self.dimension)?;
            let identities = names.iter().map(|name| numbers[name]).collect();
            let view = View::new(pca.project(samples).as_ref(), identities, numbers.len(), usize::MAX)?;
            Ok((LinearMap::from_pca(&pca)?, TrainingPose::new(view)))
        };
        let (probe_reduction, a) = reduce(probe)?;
        let (gallery_reduction, b) = reduce(gallery)?;
        let starts = canonical_starts(&a.view, &b.view, self.dimension)?;
        let routing = Routing::TwoSides { probe: probe_reduction, gallery: gallery_reduction };
        self.learn(&[&a, &b], &[(0, 1)], &starts, routing, Progress::SILENT)
    }
}

/// Each side's canonical directions, weighted by their correlations.
fn canonical_starts(a: &View, b: &View, dimension: usize) -> Result<Vec<Mat<f64>>> {
    let pairs = a.pairs_with(b);
    if pairs == 0.0 {
        return Err(Error::NoCrossPosePairs);
    }
    let (correlations, maps) = canonical_maps(&[a, b], START_RIDGE, dimension)?;
    let weigh = |(view, map): (&View, &Mat<f64>)| {
        let weighted = scale_columns(map.as_ref(), |j| correlations[j] * pairs.sqrt());
        view.widen(weighted.as_ref())
    };
    Ok([a, b].into_iter().zip(&maps).map(weigh).collect())
}
