//! Liao et al., "Person re-identification by local maximal occurrence representation and metric learning", CVPR 2015.

use crosspose_core::{
    Error, Fit, Fitted, LinearMap, PairScatter, Progress, Projection, Report, Result, TrainingSet, require_at_least,
    require_non_negative,
};
use crosspose_linalg::{Eigen, add_ridge, gather_rows, scale_columns};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::covariances::{Covariances, default_ridge};

/// Cross-view quadratic discriminant analysis: KISSME inside the subspace where mismatched pairs vary more than
/// matched ones. Given two poses or more, only pairs from different poses count.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Xqda {
    /// Keep at most this many directions. By default, every one whose variance ratio is above 1.
    pub dimension: Option<usize>,
    /// Regularisation, relative to the mean variance of matched pairs. By default 0.3 times the features per sample, and
    /// at least 0.01.
    pub ridge: Option<f64>,
}

impl Fit for Xqda {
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
        progress.step("learning the metric", 0, 1)?;
        let limit = self.dimension.unwrap_or(usize::MAX);
        let ridge = self.ridge.unwrap_or_else(|| default_ridge(data.len(), data.width()));
        let pca = data.pca(usize::MAX)?;
        let reduced = pca.project(data.samples());
        let scatter = cross_view_scatter(&data.with_samples(reduced.as_ref()))?;
        let Covariances { matched, mut mismatched, shift } = Covariances::new(&scatter, ridge, data.width())?;
        add_ridge(&mut mismatched, shift);

        // In these directions the matched covariance is I and the mismatched one is diagonal, and so is the metric.
        let Eigen { values, vectors } = Eigen::generalised(mismatched.as_ref(), matched.as_ref(), shift, limit)?;
        let kept = values.iter().take_while(|&&ratio| ratio > 1.0 + 1e-9).count();
        let map = scale_columns(vectors.subcols(0, kept), |j| (1.0 - values[j].recip()).sqrt());
        let report = Report::default().with("dimension", kept).with("ridge", ridge);
        Ok(Fitted { model: Projection::Shared(LinearMap::after_pca(&pca, map.as_ref())?), report })
    }
}

/// The scatter of pairs from two different pose regions, or of all pairs if there are no regions.
fn cross_view_scatter(data: &TrainingSet<'_>) -> Result<PairScatter> {
    let mut scatter = PairScatter::new(data);
    let Ok(regions) = data.regions() else { return Ok(scatter) };
    for rows in regions.members() {
        let identities: Vec<usize> = rows.iter().map(|&row| data.identities()[row]).collect();
        let samples = gather_rows(data.samples(), rows);
        scatter.remove(&PairScatter::of_rows(samples.as_ref(), &identities, data.identity_count()));
    }
    if scatter.matched_pairs < 1.0 { Err(Error::NoCrossPosePairs) } else { Ok(scatter) }
}
