//! Sharma and Jacobs, "Bypassing synthesis: PLS for face recognition with pose, low-resolution and sketch", CVPR 2011.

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
            let (cross_products, _) = cross_pose_products(views);
            let eigen = Eigen::symmetric(cross_products.matrix())?.positive().leading(dimension);
            Ok(cross_products.split(eigen.vectors.as_ref()))
        })
    }
}
