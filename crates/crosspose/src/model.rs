//! The whole pipeline from a sample to a template.

use crosspose_core::{CowRows, Fitted, Matcher, Progress, Projection, Report, Samples, Side, Vectors};
use crosspose_dataset::PoseNames;
use serde::{Deserialize, Serialize};

use crate::decision::{Decision, Rule, Verdict};
use crate::error::{Error, Result};
use crate::extraction::Treatment;
use crate::feature_space::{FeatureSpace, spread};
use crate::input::{Batch, Input};
use crate::job::Job;
use crate::learned::Learned;
use crate::method::Method;

/// Feature values that are encoded between two reports of progress.
const VALUES_PER_STEP: usize = 1 << 22;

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
        self.project(side, input, job)
    }

    /// The same as [`Self::embed`], except that AAM gives its mapped vectors. Their squared distance is its score
    /// without the manifold term.
    pub fn project(&self, side: Side, input: &Input, job: &Job<'_>) -> Result<Vectors> {
        let (all, side) = (input.all(), if let Learned::Aam(_) = self.learned.bare() { Side::Gallery } else { side });
        let Batch { rows, features } = self.templates(side, input, &all, job)?;
        let vectors = match self.learned.bare() {
            Learned::Aam(model) => model.mapped(features.rows()),
            Learned::Dpfd(model) => model.explicit(&features.into_owned()),
            _ => features.into_owned(),
        };
        Ok(spread(vectors, &rows, all.len()))
    }

    /// Every probe's distance to every sample of `enrolled`, a row for each probe. No sample is skipped.
    pub fn distances(&self, probes: &Input, enrolled: &Input, job: &Job<'_>) -> Result<Vectors> {
        let job = Job { skip_broken: None, ..job.clone() };
        let encode =
            |side, input: &Input| Result::Ok(self.templates(side, input, &input.all(), &job)?.features.into_owned());
        Ok(self.matcher().distances(&encode(Side::Probe, probes)?, &encode(Side::Gallery, enrolled)?)?)
    }

    /// Compares two inputs of one sample each: the first as a probe, and the second as if it were enrolled.
    pub fn verify(&self, probe: &Input, enrolled: &Input, job: &Job<'_>) -> Result<Verdict> {
        if let Some(several) = [probe, enrolled].into_iter().find(|input| input.listing.records().len() != 1) {
            return Err(several.listing.whole().invalid("this holds several samples, but verify compares two").into());
        }
        Ok(self.decision.verdict(self.distances(probe, enrolled, job)?.row(0)[0]))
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
        let Batch { rows, features } = self.features.open(input, job)?.read(input, rows, &|_| Treatment::None, job)?;
        Ok(Batch {
            features: self.encode(side, features, self.poses_of(input, &rows)?.as_deref(), job.progress)?,
            rows,
        })
    }

    /// The samples' poses, if the method reads them.
    pub(crate) fn poses_of(&self, input: &Input, rows: &[usize]) -> Result<Option<Vec<Option<f64>>>> {
        let read = || rows.iter().map(|&row| input.pose(row, &self.poses)).collect();
        self.method.pose_use().when_encoding.then(read).transpose()
    }

    pub(crate) fn encode<'a>(
        &self,
        side: Side,
        features: CowRows<'a>,
        poses: Option<&[Option<f64>]>,
        progress: Progress<'_>,
    ) -> Result<CowRows<'a>> {
        // Inputs are checked as they are read, so `nearest` has nothing to do and nothing to copy.
        if let Learned::Projection(Projection::Identity { .. }) = self.learned {
            return Ok(self.features.weigh(features));
        }
        let (rows, width) = (features.rows(), self.matcher().template_width(side));
        let (mut templates, step) =
            (Vec::with_capacity(rows.len() * width), (VALUES_PER_STEP / rows.width()).max(1).next_multiple_of(256));
        for first in (0..rows.len()).step_by(step) {
            progress.step("encoding", first, rows.len())?;
            let part = self.features.weigh(rows.slice(first..first + step).into());
            let samples = Samples::new(part.rows());
            let samples =
                poses.map_or(Ok(samples), |poses| samples.with_poses(&poses[first..][..part.rows().len()]))?;
            let encoded = self.matcher().encode(side, samples)?;
            let far =
                "a sample is too far from the training data to compare; check that its features have the same units";
            crosspose_core::check_values(encoded.rows()).map_err(|_| Error::Options(far.into()))?;
            templates.extend_from_slice(encoded.rows().values());
        }
        Ok(Vectors::new(templates, width).into())
    }
}
