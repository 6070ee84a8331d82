//! Sharma, Kumar, Daumé and Jacobs, "Generalized multiview analysis: a discriminative latent space", 2012.

use crosspose_core::{BlockMatrix, Fit, Fitted, Progress, Projection, Result, TrainingSet, View, require_non_negative};
use crosspose_linalg::{Mat, product, scale_columns};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::multiview::{DEFAULT_RIDGE, Multiview, total_scatter};

/// Generalised multiview analysis with LDA in each pose (GMLDA): maximise each pose's between-identity scatter plus
/// `alpha` times the agreement of the identities' means across poses, for a fixed within-identity scatter.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Gma {
    /// The common space that the poses are mapped to.
    #[serde(flatten)]
    pub space: Multiview,
    /// Regularisation, relative to the mean variance.
    pub ridge: f64,
    /// The weight of agreement between poses.
    pub alpha: f64,
}

impl Default for Gma {
    fn default() -> Self {
        Self { space: Multiview::default(), ridge: DEFAULT_RIDGE, alpha: 10.0 }
    }
}

impl Fit for Gma {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        self.space.check()?;
        require_non_negative("ridge", self.ridge)?;
        require_non_negative("alpha", self.alpha)?;
        Ok(())
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        self.check()?;
        self.space.fit(data, progress, |views, dimension| {
            let means: Vec<Mat<f64>> = views.iter().map(|view| weighted_means(view)).collect();
            let mut objective = BlockMatrix::zeros(views.iter().copied());
            let mut within = total_scatter(views);
            // With one sample of each identity in a pose there is no within-identity scatter to be relative to.
            let shift = self.ridge * within.mean_variance();
            for (a, own) in means.iter().enumerate() {
                let between = product(own.as_ref(), own.transpose());
                objective.add(a, a, 1.0, between.as_ref());
                within.add(a, a, -1.0, between.as_ref());
                for (b, other) in means[..a].iter().enumerate() {
                    objective.add(a, b, self.alpha, product(own.as_ref(), other.transpose()).as_ref());
                }
            }
            let eigen = objective.maximise(&within, shift, dimension)?;
            Ok(objective.split(eigen.vectors.as_ref()))
        })
    }
}

/// The identities' means as columns, weighted as in the between-identity scatter, so that `alpha` has no units.
fn weighted_means(view: &View) -> Mat<f64> {
    scale_columns(view.classes.means().transpose(), |identity| view.classes.counts[identity].sqrt())
}
