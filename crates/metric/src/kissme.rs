//! Köstinger et al., "Large scale metric learning from equivalence constraints", CVPR 2012.

use crosspose_core::{
    Error, Fit, Fitted, LinearMap, PairScatter, Progress, Projection, Report, Result, TrainingSet, require_at_least,
    require_non_negative,
};
use crosspose_linalg::{Cholesky, Mat, MatRef, add_ridge, add_scaled, column_means, product, psd_factor};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::covariances::{Covariances, default_ridge};

/// KISSME: the log likelihood ratio of two Gaussians over the differences of pairs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Kissme {
    /// Reduce to this many principal components first. By default nothing is lost.
    pub dimension: Option<usize>,
    /// Regularisation, relative to the mean variance of matched pairs. By default 0.3 times the features per sample, and
    /// at least 0.01.
    pub ridge: Option<f64>,
}

/// The factor `L` such that `L L'` is `Σ_matched⁻¹ - Σ_mismatched⁻¹` with its negative eigenvalues clipped. The
/// ridge is relative to the mean matched variance.
pub fn kissme_factor(scatter: &PairScatter, ridge: f64) -> Result<Mat<f64>> {
    factor_metric(Covariances::new(scatter, ridge, scatter.matched.ncols())?)
}

/// Inverts the regularised covariances, and factors the positive part of their difference.
fn factor_metric(Covariances { matched, mismatched, shift }: Covariances) -> Result<Mat<f64>> {
    let invert = |mut covariance| {
        add_ridge(&mut covariance, shift);
        Cholesky::new(covariance).map(|cholesky| cholesky.inverse())
    };
    let mut metric = invert(matched)?;
    add_scaled(metric.as_mut(), -1.0, invert(mismatched)?.as_ref());
    Ok(psd_factor(metric.as_ref())?)
}

impl Kissme {
    /// The map `W`, in f64, such that distance is `|(a - b) W|²`.
    pub fn map(&self, data: &TrainingSet<'_>) -> Result<Fitted<Mat<f64>>> {
        self.learn(data, |x| PairScatter::new(&data.with_samples(x)))
    }

    /// Learns from the given pairs of rows, for callers who have no identities.
    pub fn fit_pairs(
        &self,
        samples: MatRef<'_, f64>,
        matched: &[[usize; 2]],
        mismatched: &[[usize; 2]],
    ) -> Result<Fitted<Projection>> {
        let rows = samples.nrows();
        if let Some(&row) = matched.iter().chain(mismatched).flatten().find(|&&row| row >= rows) {
            return Err(Error::PairOutOfRange { row, rows });
        }
        if matched.is_empty() || mismatched.is_empty() {
            return Err(Error::TooFewPairs { matched: matched.len(), mismatched: mismatched.len() });
        }
        let data = TrainingSet::new(samples, 0..rows)?;
        let map = self.learn(&data, |x| PairScatter::of_pairs(x, matched, mismatched))?;
        into_projection(map, samples)
    }

    /// Learns the map from the pairs that `scatter` sums over. It is given the samples, which may have been reduced.
    fn learn(
        &self,
        data: &TrainingSet<'_>,
        scatter: impl Fn(MatRef<'_, f64>) -> PairScatter,
    ) -> Result<Fitted<Mat<f64>>> {
        self.check()?;
        let features = self.dimension.map_or(data.width(), |dimension| dimension.min(data.width()));
        let ridge = self.ridge.unwrap_or_else(|| default_ridge(data.len(), features));
        let factor_of = |x: MatRef<'_, f64>| factor_metric(Covariances::new(&scatter(x), ridge, features)?);
        // Outside the samples' span the two covariances are equal, so working inside it changes nothing.
        let map = if features < data.width() || data.len() <= data.width() {
            let pca = data.pca(features)?;
            let factor = factor_of(pca.project(data.samples()).as_ref())?;
            product(pca.basis.as_ref(), factor.as_ref())
        } else {
            factor_of(data.samples())?
        };
        let report = Report::default().with("dimension", features).with("ridge", ridge);
        Ok(Fitted { model: map, report })
    }
}

/// Rounds a map to f32, and centres it on the samples.
fn into_projection(Fitted { model, report }: Fitted<Mat<f64>>, samples: MatRef<'_, f64>) -> Result<Fitted<Projection>> {
    let map = LinearMap::new(&column_means(samples), model.as_ref())?;
    Ok(Fitted { model: Projection::Shared(map), report })
}

impl Fit for Kissme {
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
        progress.step("learning the metric", 0, 1)?;
        into_projection(self.map(data)?, data.samples())
    }
}
