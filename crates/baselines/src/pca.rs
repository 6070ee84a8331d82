//! Principal component analysis, the unsupervised yardstick.

use crosspose_core::{Fit, Fitted, LinearMap, Progress, Projection, Report, Result, TrainingSet, require_at_least};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The share of the variance that is kept by default.
const KEPT_VARIANCE: f64 = 0.98;

/// Principal component analysis. It reads no labels, so it can do little about pose.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pca {
    /// The number of principal components. By default, enough for 98% of the variance.
    pub dimension: Option<usize>,
}

impl Fit for Pca {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        if let Some(dimension) = self.dimension {
            require_at_least("dimension", dimension, 1)?;
        }
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        self.check()?;
        progress.step("finding components", 0, 1)?;
        let pca = data.pca(self.dimension.unwrap_or(usize::MAX))?;
        let kept = if self.dimension.is_some() { pca.dimension() } else { components_needed(&pca.variances) };
        let model = Projection::Shared(LinearMap::new(&pca.mean, pca.basis.subcols(0, kept))?);
        Ok(Fitted { model, report: Report::default().with("dimension", kept) })
    }
}

/// The fewest leading components that explain [`KEPT_VARIANCE`] of the total variance.
fn components_needed(variances: &[f64]) -> usize {
    let mut unexplained = KEPT_VARIANCE * variances.iter().sum::<f64>();
    for (index, variance) in variances.iter().enumerate() {
        unexplained -= variance;
        if unexplained <= 0.0 {
            return index + 1;
        }
    }
    variances.len()
}
