//! Belhumeur, Hespanha and Kriegman, "Eigenfaces vs. Fisherfaces", 1997.

use crosspose_core::{
    ClassSums, Fit, Fitted, LinearMap, Progress, Projection, Report, Result, TrainingSet, require_at_least,
    require_non_negative,
};
use crosspose_linalg::{Eigen, trace};
use crosspose_metric::default_ridge;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Fisher's linear discriminant analysis: the directions with the most scatter between identities for their scatter
/// within identities, scaled so that the latter is 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Flda {
    /// The number of discriminant directions. By default one less than the number of identities, which is all there are.
    pub dimension: Option<usize>,
    /// Regularisation, relative to the mean variance within identities. By default 0.3 times the features per sample,
    /// and at least 0.01.
    pub ridge: Option<f64>,
}

impl Fit for Flda {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        if let Some(dimension) = self.dimension {
            require_at_least("dimension", dimension, 1)?;
        }
        if let Some(ridge) = self.ridge {
            require_non_negative("ridge", ridge)?;
        }
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        self.check()?;
        progress.step("finding discriminants", 0, 1)?;
        let ridge = self.ridge.unwrap_or(default_ridge(data.len(), data.width()));
        let limit = self.dimension.unwrap_or(usize::MAX).min(data.identity_count() - 1);
        data.require_matched_pairs()?;
        let pca = data.pca(usize::MAX)?;
        let x = pca.project(data.samples());
        let weight = 1.0 / data.len() as f64;
        let classes = ClassSums::new(x.as_ref(), data.identities(), data.identity_count());
        let within = classes.within(x.as_ref(), data.identities(), |_| weight);
        let between = classes.between(&vec![0.0; x.ncols()], |count| count * weight);

        // If every identity's samples are duplicates, the ridge still needs a scale.
        let variance = trace(within.as_ref()).max(1e-8 * trace(between.as_ref()));
        let shift = ridge * variance / data.width() as f64;
        let map = Eigen::generalised(between.as_ref(), within.as_ref(), shift, limit)?.positive().vectors;
        let report = Report::default().with("dimension", map.ncols()).with("ridge", ridge);
        Ok(Fitted { model: Projection::Shared(LinearMap::after_pca(&pca, map.as_ref())?), report })
    }
}
