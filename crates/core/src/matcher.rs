//! Matching: samples to templates, templates to distances.

use crosspose_search::{Distance, Euclidean, Rows, Vectors};

use crate::error::{Error, MAX_MAGNITUDE, Result};

/// Encoded samples, a row each.
pub type Templates = Vectors;

/// The role of a sample. Some methods encode the two differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// A sample to be recognised.
    Probe,
    /// A sample to be enrolled.
    Gallery,
}

/// Feature vectors to encode, with whatever is known of their poses.
#[derive(Debug, Clone, Copy)]
pub struct Samples<'a> {
    features: Rows<'a>,
    poses: Option<&'a [Option<f64>]>,
}

impl<'a> Samples<'a> {
    /// Samples of unknown pose.
    pub fn new(features: Rows<'a>) -> Self {
        Self { features, poses: None }
    }

    /// Adds each sample's pose in degrees, where it is known.
    pub fn with_poses(self, poses: &'a [Option<f64>]) -> Result<Self> {
        if poses.len() != self.features.len() {
            return Err(Error::LabelCount { what: "poses", rows: self.features.len(), labels: poses.len() });
        }
        match poses.iter().position(|pose| pose.is_some_and(|pose| !pose.is_finite())) {
            Some(row) => Err(Error::BadPose { row }),
            None => Ok(Self { poses: Some(poses), ..self }),
        }
    }

    /// Replaces the features and keeps the poses.
    ///
    /// # Panics
    /// If the number of rows changes.
    #[must_use]
    pub fn with_features(self, features: Rows<'a>) -> Self {
        assert_eq!(features.len(), self.features.len());
        Self { features, ..self }
    }

    /// The features, once they are known to be `width` finite values each.
    pub fn features(self, width: usize) -> Result<Rows<'a>> {
        if self.features.width() != width {
            return Err(Error::Width { expected: width, found: self.features.width() });
        }
        check_values(self.features)?;
        Ok(self.features)
    }

    /// One sample's pose, if it is known.
    pub fn pose(self, row: usize) -> Option<f64> {
        self.poses.and_then(|poses| poses[row])
    }
}

/// Fails on the first value that is not finite, or is beyond [`MAX_MAGNITUDE`].
pub fn check_values(rows: Rows<'_>) -> Result<()> {
    let usable = |value: &f32| value.abs() <= MAX_MAGNITUDE as f32;
    for (row, values) in rows.iter().enumerate() {
        // The fold has no early exit, so it vectorises.
        if !values.iter().fold(true, |all, value| all & usable(value)) {
            let column = values.iter().take_while(|value| usable(value)).count();
            return Err(Error::BadValue { row, column, value: values[column].into() });
        }
    }
    Ok(())
}

/// A fitted model. A sample's template never depends on the other samples.
pub trait Matcher: Send + Sync {
    /// Turns samples into templates for one side.
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates>;

    /// The number of values in a template.
    fn template_width(&self, side: Side) -> usize;

    /// How this model's templates are compared, for [`crosspose_search::Search`].
    fn distance(&self) -> &dyn Distance {
        &Euclidean
    }

    /// Every probe's distance to every gallery template, a row for each probe. Smaller is closer.
    fn distances(&self, probes: &Templates, gallery: &Templates) -> Result<Vectors> {
        for (side, templates) in [(Side::Probe, probes), (Side::Gallery, gallery)] {
            if templates.width() != self.template_width(side) {
                return Err(Error::Width { expected: self.template_width(side), found: templates.width() });
            }
        }
        if gallery.is_empty() {
            return Err(Error::EmptyGallery);
        }
        Ok(crosspose_search::distances(self.distance(), probes.rows(), gallery.rows()))
    }
}
