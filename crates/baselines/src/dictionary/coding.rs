//! The settings and the alternating minimisation that both methods share.

use crosspose_core::{
    Fitted, LinearMap, PoseRouter, Progress, Report, Result, TrainingSet, require_at_least, require_non_negative,
};
use crosspose_linalg::gather_rows;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::domain::Domain;
use super::link::Coupling;
use super::model::DictionaryModel;
use crate::frontal::FrontalPairs;

/// Settings common to [`Scdl`](crate::Scdl) and [`Cfdl`](crate::Cfdl). Samples are scaled to a mean squared length of 1
/// first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SparseCoding {
    /// The number of principal components, and of atoms in each dictionary.
    pub dimension: usize,
    /// The weight of the codes' L1 norm.
    pub sparsity: f64,
    /// The weight of the link between the two codes.
    pub alpha: f64,
    /// How strongly the dictionaries and their link are held to their start, relative to the mean variance.
    pub ridge: f64,
    /// The number of rounds of updating codes, dictionaries and link.
    pub iterations: usize,
    /// Follow with KISSME on the training samples' templates.
    #[serde(skip)]
    pub kissme: bool,
}

impl Default for SparseCoding {
    fn default() -> Self {
        Self { dimension: 128, sparsity: 0.01, alpha: 0.3, ridge: 1.0, iterations: 10, kissme: false }
    }
}

impl SparseCoding {
    /// Checks that each setting is in range.
    pub(super) fn check(&self) -> Result<()> {
        require_at_least("dimension", self.dimension, 1)?;
        require_non_negative("sparsity", self.sparsity)?;
        require_non_negative("alpha", self.alpha)?;
        require_non_negative("ridge", self.ridge)?;
        require_at_least("iterations", self.iterations, 1)?;
        Ok(())
    }

    /// Updates the link, the codes and the dictionaries in turn.
    pub(super) fn fit<C: Coupling>(
        &self,
        data: &TrainingSet<'_>,
        progress: Progress<'_>,
    ) -> Result<Fitted<DictionaryModel>> {
        let regions = data.regions()?;
        let pca = data.unit_variance_pca(self.dimension)?;
        let reduced = pca.project(data.samples());
        let FrontalPairs { frontal, others, mates } = FrontalPairs::new(reduced.as_ref(), data, &regions)?;
        let shift = self.ridge * mates.len() as f64 / pca.dimension() as f64;
        let mut frontal = Domain::new(&gather_rows(frontal.as_ref(), &mates), self.sparsity, shift);
        let mut other = Domain::new(&others, self.sparsity, shift);

        let mut objective = Vec::new();
        for iteration in 0..self.iterations {
            progress.step("learning dictionaries", iteration, self.iterations)?;
            let link = C::fit_link(&other, &frontal, shift)?;
            link.update_codes(self.alpha, &mut other, &mut frontal);
            other.update_dictionary();
            frontal.update_dictionary();
            objective.push(other.loss() + frontal.loss() + self.alpha * link.loss(&other, &frontal, shift));
        }
        let outputs = C::outputs(C::fit_link(&other, &frontal, shift)?, &frontal);
        let mut model = DictionaryModel {
            router: PoseRouter::fit(LinearMap::from_pca(&pca)?, reduced.as_ref(), &regions)?,
            frontal_region: regions.frontal()?,
            other: other.into_coder(&outputs.other)?,
            frontal: frontal.into_coder(&outputs.frontal)?,
            metric: None,
        };
        if self.kissme {
            model.learn_metric(data)?;
        }
        let report = Report { objective, ..Report::default() }
            .with("dimension", pca.dimension())
            .with("sparsity", self.sparsity)
            .with("alpha", self.alpha)
            .with("ridge", self.ridge)
            .with("iterations", self.iterations);
        Ok(Fitted { model, report })
    }
}
