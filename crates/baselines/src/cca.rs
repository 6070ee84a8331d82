//! Li, Shan, Chen and Gao, "Maximizing intra-individual correlations for face recognition across pose differences",
//! CVPR 2009.

use crosspose_core::{Fit, Fitted, Progress, Projection, Result, TrainingSet, canonical_maps, require_non_negative};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::multiview::{DEFAULT_RIDGE, Multiview};

/// Canonical correlation analysis over all pairs of one identity in two poses. With more than two poses it maximises
/// the sum of their correlations.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cca {
    /// The common space that the poses are mapped to.
    #[serde(flatten)]
    pub space: Multiview,
    /// Regularisation, relative to the mean variance.
    pub ridge: f64,
}

impl Default for Cca {
    fn default() -> Self {
        Self { space: Multiview::default(), ridge: DEFAULT_RIDGE }
    }
}

impl Fit for Cca {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        self.space.check()?;
        require_non_negative("ridge", self.ridge)?;
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        self.check()?;
        self.space.fit(data, progress, |views, dimension| {
            let (_correlations, maps) = canonical_maps(views, self.ridge, dimension)?;
            Ok(maps)
        })
    }
}
