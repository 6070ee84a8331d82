//! The settings and the alternating minimisation that both methods share.

use crosspose_core::{
    Fitted, LinearMap, PoseRouter, Progress, Report, Result, TrainingSet, require_at_least, require_non_negative,
};
use crosspose_linalg::{Mat, gather_rows};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::domain::Domain;
use super::model::DictionaryModel;
use crate::frontal::FrontalPairs;

/// Settings common to [`Scdl`] and [`Cfdl`]. Samples are scaled to a mean squared length of 1 first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SparseCoding {
    /// The number of principal components, and of atoms in each dictionary.
    pub dimension: usize,
    /// The weight of the codes' L1 norm.
    pub sparsity: f64,
    /// The weight of the link between the two codes.
    pub alpha: f64,
    /// A penalty on the size of the link, relative to the samples' mean variance.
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

/// How a method ties the two domains' codes together.
pub(super) trait Link {
    /// Updates the link, and then both domains' codes. Returns the link's part of the objective.
    fn update(&mut self, other: &mut Domain, frontal: &mut Domain) -> Result<f64>;

    /// The maps from each domain's codes to the space where they are compared.
    fn outputs(&self, other: &Domain, frontal: &Domain) -> Result<[Mat<f64>; 2]>;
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

    /// Updates the link, the codes and the dictionaries in turn. `new_link` is given the ridge in absolute terms.
    pub(super) fn fit<L: Link>(
        &self,
        data: &TrainingSet<'_>,
        progress: Progress<'_>,
        new_link: impl FnOnce(f64) -> L,
    ) -> Result<Fitted<DictionaryModel>> {
        let regions = data.regions()?;
        let pca = data.unit_variance_pca(self.dimension)?;
        let reduced = pca.project(data.samples());
        let FrontalPairs { frontal, others, mates } = FrontalPairs::new(reduced.as_ref(), data, &regions)?;
        let mut frontal = Domain::new(&gather_rows(frontal.as_ref(), &mates), self.sparsity);
        let mut other = Domain::new(&others, self.sparsity);

        let mut link = new_link(self.ridge * mates.len() as f64 / pca.dimension() as f64);
        let mut objective = Vec::new();
        for iteration in 0..self.iterations {
            progress.step("learning dictionaries", iteration, self.iterations)?;
            let link_loss = link.update(&mut other, &mut frontal)?;
            other.update_dictionary();
            frontal.update_dictionary();
            objective.push(link_loss + other.loss() + frontal.loss());
        }
        let [from_other, from_frontal] = link.outputs(&other, &frontal)?;
        let mut model = DictionaryModel {
            router: PoseRouter::fit(LinearMap::from_pca(&pca)?, reduced.as_ref(), &regions)?,
            frontal_region: regions.frontal()?,
            other: other.into_coder(&from_other)?,
            frontal: frontal.into_coder(&from_frontal)?,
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
