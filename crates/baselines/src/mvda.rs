//! Kan, Shan, Zhang, Lao and Chen, "Multi-view discriminant analysis", 2016.

use crosspose_core::{BlockMatrix, Fit, Fitted, Progress, Projection, Result, TrainingSet, require_non_negative};
use crosspose_linalg::{product, scale_columns};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::multiview::{DEFAULT_RIDGE, Multiview, total_scatter};

/// Multi-view discriminant analysis: LDA of all poses together in the common space.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Mvda {
    /// The common space that the poses are mapped to.
    #[serde(flatten)]
    pub space: Multiview,
    /// Regularisation, relative to the mean variance.
    pub ridge: f64,
}

impl Default for Mvda {
    fn default() -> Self {
        Self { space: Multiview::default(), ridge: DEFAULT_RIDGE }
    }
}

impl Fit for Mvda {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        self.space.check()?;
        require_non_negative("ridge", self.ridge)?;
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        self.check()?;
        self.space.fit(data, progress, |views, dimension| {
            let count = |identity: usize| views.iter().map(|view| view.classes.counts[identity]).sum::<f64>();
            let mut between = BlockMatrix::zeros(views.iter().copied());
            let mut within = total_scatter(views);
            let shift = self.ridge * within.mean_variance();
            // Every view is centred, so the common mean is 0.
            for (a, own) in views.iter().enumerate() {
                let part_of_means = scale_columns(own.classes.sums.transpose(), |identity| count(identity).recip());
                for (b, other) in views[..=a].iter().enumerate() {
                    let block = product(part_of_means.as_ref(), other.classes.sums.as_ref());
                    between.add(a, b, 1.0, block.as_ref());
                    within.add(a, b, -1.0, block.as_ref());
                }
            }
            let eigen = between.maximise(&within, shift, dimension)?;
            Ok(between.split(eigen.vectors.as_ref()))
        })
    }
}
