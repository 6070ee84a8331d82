//! What the methods with a map for each pose share.

use crosspose_core::{
    BlockMatrix, Fitted, PoseViews, Progress, Projection, Report, Result, TrainingSet, View, require_at_least,
};
use crosspose_linalg::{Mat, gram};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The poses' joint eigenproblem has at most about this many unknowns, unless more components are asked for.
const JOINT_COMPONENTS: usize = 1600;

/// The ridge of the methods that have one, relative to the mean variance.
pub(crate) const DEFAULT_RIDGE: f64 = 1.0;

/// Settings common to [`Cca`](crate::Cca), [`Pls`](crate::Pls), [`Cdef`](crate::Cdef), [`Gma`](crate::Gma) and
/// [`Mvda`](crate::Mvda).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Multiview {
    /// The size of the common space. By default one less than the number of identities, up to 128.
    pub dimension: Option<usize>,
    /// The principal components kept of each pose. By default 1,600 shared among the poses, up to 400 each.
    pub components: Option<usize>,
    /// Scale mapped vectors to length 1. Templates then rank by angle.
    pub unit_length: bool,
}

impl Default for Multiview {
    fn default() -> Self {
        Self { dimension: None, components: None, unit_length: true }
    }
}

impl Multiview {
    /// Checks that each setting is in range.
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(dimension) = self.dimension {
            require_at_least("dimension", dimension, 1)?;
        }
        if let Some(components) = self.components {
            require_at_least("components", components, 1)?;
        }
        Ok(())
    }

    /// Reduces each pose and builds the model. `solve` turns the poses' views and a dimension into a map for each pose.
    pub(crate) fn fit(
        &self,
        data: &TrainingSet<'_>,
        progress: Progress<'_>,
        solve: impl FnOnce(&[&View], usize) -> Result<Vec<Mat<f64>>>,
    ) -> Result<Fitted<Projection>> {
        let dimension = self.dimension.unwrap_or((data.identity_count() - 1).min(128));
        let components = self.components.unwrap_or((JOINT_COMPONENTS / data.regions()?.centres().len()).min(400));

        progress.step("reducing each pose", 0, 2)?;
        let poses = PoseViews::new(data, components.max(JOINT_COMPONENTS), components)?;
        progress.step("solving for the common space", 1, 2)?;
        let maps = solve(&poses.views.iter().collect::<Vec<_>>(), dimension)?;
        let report = Report::default()
            .with("poses", poses.regions.to_string())
            .with("dimension", maps[0].ncols())
            .with("components", poses.views.iter().map(View::width).max().unwrap_or(0))
            .with("unit length", self.unit_length);
        Ok(Fitted { model: poses.into_projection(&maps, self.unit_length)?, report })
    }
}

/// The block-diagonal matrix of each view's total scatter `X' X`.
pub(crate) fn total_scatter(views: &[&View]) -> BlockMatrix {
    let mut scatter = BlockMatrix::zeros(views.iter().copied());
    for (index, view) in views.iter().enumerate() {
        scatter.add(index, index, 1.0, gram(view.samples.as_ref()).as_ref());
    }
    scatter
}
