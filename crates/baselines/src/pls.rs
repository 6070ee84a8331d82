use crosspose_core::{Fit, Fitted, Progress, Projection, Result, TrainingSet, cross_pose_products};
use crosspose_linalg::Eigen;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::multiview::Multiview;

/// Partial least squares in its SVD form: orthonormal directions with the most covariance between the poses of one
/// identity.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pls {
    /// The common space that the poses are mapped to.
    #[serde(flatten)]
    pub space: Multiview,
}

impl Fit for Pls {
    type Model = Projection;

    fn check(&self) -> Result<()> {
        self.space.check()
    }

    fn fit_with(&self, data: &TrainingSet<'_>, progress: Progress<'_>) -> Result<Fitted<Projection>> {
        self.check()?;
        self.space.fit(data, progress, |views, dimension| {
            let (across, _) = cross_pose_products(views);
            Ok(across.split(Eigen::symmetric(across.matrix())?.positive().leading(dimension).vectors.as_ref()))
        })
    }
}
