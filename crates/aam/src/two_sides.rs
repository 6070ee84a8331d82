//! The paper's general case: probes and gallery with features of different dimension.

use std::collections::HashMap;
use std::hash::Hash;

use crosspose_core::{Error, Fit, Fitted, LinearMap, Progress, Result, TrainingSet, View, canonical_maps};
use crosspose_linalg::{MatRef, scale_columns};

use crate::objective::Pose;
use crate::params::Aam;
use crate::recognition::{AamModel, Routing};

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
        let reduce = |(samples, names): (MatRef<'_, f64>, &[L])| -> Result<(LinearMap, Pose)> {
            // Neither side's units may outweigh the other's.
            let pca = TrainingSet::new(samples, names)?.unit_variance_pca(self.dimension)?;
            let identities = names.iter().map(|name| numbers[name]).collect();
            let view = View::new(pca.project(samples).as_ref(), identities, numbers.len(), usize::MAX)?;
            Ok((LinearMap::from_pca(&pca)?, Pose::new(view)))
        };
        let ((probe, a), (gallery, b)) = (reduce(probe)?, reduce(gallery)?);
        let pairs = a.view.pairs_with(&b.view);
        if pairs == 0.0 {
            return Err(Error::NoCrossPosePairs);
        }
        let (correlations, maps) = canonical_maps(&[&a.view, &b.view], START_RIDGE, self.dimension)?;
        let weigh = |(pose, map): (&Pose, &crosspose_linalg::Mat<f64>)| {
            pose.view.widen(scale_columns(map.as_ref(), |j| correlations[j] * pairs.sqrt()).as_ref())
        };
        let starts: Vec<_> = [&a, &b].into_iter().zip(&maps).map(weigh).collect();
        self.learn(&[&a, &b], &[(0, 1)], &starts, Routing::TwoSides { probe, gallery }, Progress::SILENT)
    }
}
