//! The whole pipeline from a sample to a template.

use std::borrow::Cow;

use crosspose_core::{Fitted, Matcher, Projection, Report, Samples, Side, Templates, Vectors};
use crosspose_dataset::PoseNames;
use serde::{Deserialize, Serialize};

use crate::decision::{Decision, Rule};
use crate::error::{Error, Result};
use crate::extraction::Treatment;
use crate::feature_space::{FeatureReader, FeatureSpace, spread};
use crate::input::{Batch, Input};
use crate::job::Job;
use crate::learned::Learned;
use crate::method::Method;

/// A feature recipe, a fitted method and a threshold: all that a model file holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(crate) method: Method,
    pub(crate) features: FeatureSpace,
    pub(crate) poses: PoseNames,
    pub(crate) decision: Decision,
    pub(crate) report: Report,
    pub(crate) learned: Learned,
}

/// Whether two samples show one identity.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Verdict {
    /// Smaller is closer.
    pub distance: f32,
    /// None if the model has no threshold.
    pub same: Option<bool>,
    /// The greatest distance that counts as the same identity.
    pub threshold: Option<f32>,
}

impl Model {
    /// A model for ready vectors of `width` values, from what [`Method::fit`] learned on them.
    pub fn for_vectors(method: Method, width: usize, fitted: Fitted<Learned>) -> Self {
        Self::new(method, FeatureSpace::ready(width), PoseNames::default(), fitted)
    }

    pub(crate) fn new(method: Method, features: FeatureSpace, poses: PoseNames, fitted: Fitted<Learned>) -> Self {
        let decision = match &fitted.model {
            Learned::Auto(model) => Decision { rule: Some(Rule::USUAL), calibration: model.calibration().cloned() },
            _ => Decision::default(),
        };
        Self { method, features, poses, decision, report: fitted.report, learned: fitted.model }
    }

    /// The method that made it.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The features that it takes.
    pub fn features(&self) -> &FeatureSpace {
        &self.features
    }

    /// How it turns poses into angles.
    pub fn poses(&self) -> &PoseNames {
        &self.poses
    }

    /// What the method chose.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// When it takes a distance for the same identity.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// The same, to change.
    pub fn decision_mut(&mut self) -> &mut Decision {
        &mut self.decision
    }

    /// The fitted method, which takes features after their parts are weighed.
    pub fn matcher(&self) -> &dyn Matcher {
        &self.learned
    }

    /// A vector for every sample, such that the model's distance is the squared Euclidean distance from a probe's to a
    /// gallery sample's. The sides differ only under cohort normalisation. A skipped sample's row is NaN.
    pub fn embed(&self, side: Side, input: &Input, job: &Job<'_>) -> Result<Vectors> {
        if let Learned::Aam(_) = self.learned.bare() {
            let problem = "aam's score is no distance between two vectors, so it has no embedding; use another method";
            return Err(Error::Options(problem.into()));
        }
        let all: Vec<usize> = (0..input.listing.records().len()).collect();
        let Batch { rows, features } = self.templates(side, input, &all, job)?;
        let vectors = if let Learned::Dpfd(model) = self.learned.bare() {
            model.explicit(&features)
        } else {
            features.into_owned()
        };
        Ok(spread(vectors, &rows, all.len()))
    }

    /// Compares two inputs of one sample each: the first as a probe, and the second as if it were enrolled.
    pub fn verify(&self, probe: &Input, enrolled: &Input, job: &Job<'_>) -> Result<Verdict> {
        for input in [probe, enrolled] {
            if input.listing.records().len() != 1 {
                return Err(input
                    .listing
                    .whole()
                    .invalid("this holds several samples, but verify compares two")
                    .into());
            }
        }
        let reader = self.features.open(probe, job)?;
        let other = (probe.ready().is_some() || enrolled.ready().is_some())
            .then(|| self.features.open(enrolled, job))
            .transpose()?;
        let probe = self.read_and_encode(Side::Probe, probe, &[0], &reader, job)?;
        let enrolled = self.read_and_encode(Side::Gallery, enrolled, &[0], other.as_ref().unwrap_or(&reader), job)?;
        let distance = self.matcher().distances(&probe.features, &enrolled.features)?.row(0)[0];
        let threshold = self.decision.threshold(1);
        Ok(Verdict { distance, same: threshold.map(|threshold| distance <= threshold), threshold })
    }

    /// The templates of those `rows` that can be read.
    pub(crate) fn templates<'a>(
        &self,
        side: Side,
        input: &'a Input,
        rows: &[usize],
        job: &Job<'_>,
    ) -> Result<Batch<'a>> {
        self.poses_of(input, rows)?;
        input.check(rows, job)?;
        self.read_and_encode(side, input, rows, &self.features.open(input, job)?, job)
    }

    fn read_and_encode<'a>(
        &self,
        side: Side,
        input: &'a Input,
        rows: &[usize],
        reader: &FeatureReader,
        job: &Job<'_>,
    ) -> Result<Batch<'a>> {
        let Batch { rows, features } = reader.read(input, rows, &|_| Treatment::None, job)?;
        Ok(Batch { features: self.encode(side, features, self.poses_of(input, &rows)?.as_deref())?, rows })
    }

    /// The samples' poses, if the method reads them.
    pub(crate) fn poses_of(&self, input: &Input, rows: &[usize]) -> Result<Option<Vec<Option<f64>>>> {
        let read = || rows.iter().map(|&row| input.pose(row, &self.poses)).collect();
        self.method.pose_use().when_encoding.then(read).transpose()
    }

    pub(crate) fn encode<'a>(
        &self,
        side: Side,
        mut features: Cow<'a, Vectors>,
        poses: Option<&[Option<f64>]>,
    ) -> Result<Cow<'a, Templates>> {
        self.features.weigh(&mut features);
        // Inputs are checked as they are read, so `nearest` has nothing to do and nothing to copy.
        if let Learned::Projection(Projection::Identity { .. }) = self.learned {
            return Ok(features);
        }
        let samples = Samples::new(features.rows());
        let templates = self.matcher().encode(side, poses.map_or(Ok(samples), |poses| samples.with_poses(poses))?)?;
        let far = "a sample is too far from the training data to compare; check that its features have the same units";
        crosspose_core::check_values(templates.rows()).map_err(|_| Error::Options(far.into()))?;
        Ok(Cow::Owned(templates))
    }
}
