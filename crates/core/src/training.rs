//! The labelled samples that a method learns from.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use crosspose_linalg::{MatRef, Pca, scaled};

use crate::error::{Error, MAX_MAGNITUDE, Result, require_at_least};
use crate::regions::PoseRegions;

/// Labelled samples, checked once so that no method has to: finite values, and at least two identities.
#[derive(Debug, Clone)]
pub struct TrainingSet<'a> {
    samples: MatRef<'a, f64>,
    identities: Vec<usize>,
    identity_count: usize,
    poses: Option<Vec<f64>>,
    max_regions: Option<usize>,
}

impl<'a> TrainingSet<'a> {
    /// Samples as rows, and an identity for each. Identities are only compared for equality.
    pub fn new<L: Hash + Eq>(samples: MatRef<'a, f64>, identities: impl IntoIterator<Item = L>) -> Result<Self> {
        let mut numbers = HashMap::new();
        let number = |name| {
            let next = numbers.len();
            *numbers.entry(name).or_insert(next)
        };
        let identities: Vec<usize> = identities.into_iter().map(number).collect();
        Self { samples, identities, identity_count: numbers.len(), poses: None, max_regions: None }.checked()
    }

    fn checked(self) -> Result<Self> {
        if self.identities.len() != self.len() {
            return Err(Error::LabelCount { what: "identities", rows: self.len(), labels: self.identities.len() });
        }
        if self.identity_count < 2 {
            return Err(Error::TooFewIdentities(self.identity_count));
        }
        if self.width() == 0 {
            return Err(Error::NoFeatures);
        }
        if !self.samples.is_all_finite() || self.samples.norm_max() > MAX_MAGNITUDE {
            for (row, values) in self.samples.row_iter().enumerate() {
                if let Some(column) = values.iter().position(|value| value.is_nan() || value.abs() > MAX_MAGNITUDE) {
                    return Err(Error::BadValue { row, column, value: values[column] });
                }
            }
        }
        Ok(self)
    }

    /// Adds each sample's pose in degrees, with 0 frontal.
    pub fn with_poses(self, poses: &[f64]) -> Result<Self> {
        if poses.len() != self.len() {
            return Err(Error::LabelCount { what: "poses", rows: self.len(), labels: poses.len() });
        }
        match poses.iter().position(|pose| !pose.is_finite()) {
            Some(row) => Err(Error::BadPose { row }),
            None => Ok(Self { poses: Some(poses.to_vec()), ..self }),
        }
    }

    /// Groups the poses into at most this many regions, in place of the default of [`PoseRegions::group`].
    pub fn with_max_regions(self, count: usize) -> Result<Self> {
        Ok(Self { max_regions: Some(require_at_least("regions", count, 2)?), ..self })
    }

    /// Replaces the features, and keeps the identities and poses.
    ///
    /// # Panics
    /// If the number of rows changes.
    pub fn with_samples<'b>(&self, samples: MatRef<'b, f64>) -> TrainingSet<'b> {
        assert_eq!(samples.nrows(), self.len());
        let Self { identities, identity_count, poses, max_regions, .. } = self.clone();
        TrainingSet { samples, identities, identity_count, poses, max_regions }
    }

    /// Keeps only a range of the features.
    #[must_use]
    pub fn columns(&self, range: Range<usize>) -> Self {
        self.with_samples(self.samples.subcols(range.start, range.len()))
    }

    /// The samples, as rows.
    pub fn samples(&self) -> MatRef<'a, f64> {
        self.samples
    }

    /// The number of samples, which is at least 2.
    #[allow(clippy::len_without_is_empty, reason = "it is never empty")]
    pub fn len(&self) -> usize {
        self.samples.nrows()
    }

    /// The number of features.
    pub fn width(&self) -> usize {
        self.samples.ncols()
    }

    /// Each sample's identity, numbered from 0 in order of appearance.
    pub fn identities(&self) -> &[usize] {
        &self.identities
    }

    /// The number of distinct identities.
    pub fn identity_count(&self) -> usize {
        self.identity_count
    }

    /// Fails unless some identity has two samples.
    pub fn require_matched_pairs(&self) -> Result<()> {
        if self.identity_count == self.len() { Err(Error::NoMatchedPairs) } else { Ok(()) }
    }

    /// Each sample's pose, if poses were given.
    pub fn poses(&self) -> Option<&[f64]> {
        self.poses.as_deref()
    }

    /// The samples grouped by pose.
    pub fn regions(&self) -> Result<PoseRegions> {
        PoseRegions::group(self.poses().ok_or(Error::NoPoses)?, self.identity_count, self.max_regions)
    }

    /// The samples' principal components: at most `limit`, and at least one.
    pub fn pca(&self, limit: usize) -> Result<Pca> {
        let pca = Pca::fit(self.samples, require_at_least("dimension", limit, 1)?)?;
        if pca.dimension() == 0 { Err(Error::NoVariation { pose: None }) } else { Ok(pca) }
    }

    /// At most `limit` principal components, scaled so that the projected samples have a total variance of 1.
    pub fn unit_variance_pca(&self, limit: usize) -> Result<Pca> {
        let mut pca = self.pca(limit)?;
        let total_variance: f64 = pca.variances.iter().sum();
        pca.basis = scaled(pca.basis.as_ref(), total_variance.sqrt().recip());
        Ok(pca)
    }
}
