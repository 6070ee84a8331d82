//! A model, and the templates and distances that it gives.

use crosspose_core::{CowRows, Matcher, Report, Side, Vectors};
use crosspose_dataset::PoseNames;
use crosspose_decision::{Calibration, Rule, Scorer};
use crosspose_eval::NamingRates;
use serde::{Deserialize, Serialize};

use crate::encoder::Encoder;
use crate::error::{Error, Result};
use crate::extraction::{Batch, Purpose};
use crate::feature_space::{FeatureSpace, spread};
use crate::input::Input;
use crate::job::Job;
use crate::learned::Learned;
use crate::method::Method;

/// All that a model file holds: features, an optional learned layer, a metric, and what decisions need.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub(crate) method: Method,
    pub(crate) encoder: Encoder,
    fingerprint: u64,
    pub(crate) rule: Rule,
    pub(crate) calibration: Calibration,
    /// What the rule did to identities that were held out of training.
    pub(crate) validated: Option<NamingRates>,
    pub(crate) report: Report,
}

impl Model {
    /// A model with the default rule, which knows nothing of strangers.
    pub(crate) fn new(method: Method, encoder: Encoder, report: Report) -> Self {
        let fingerprint = encoder.fingerprint();
        Self {
            method,
            encoder,
            fingerprint,
            rule: Rule::default(),
            calibration: Calibration::default(),
            validated: None,
            report,
        }
    }

    /// The method that made it.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The features that it takes.
    pub fn features(&self) -> &FeatureSpace {
        &self.encoder.features
    }

    /// How it turns poses into angles.
    pub fn poses(&self) -> &PoseNames {
        &self.encoder.poses
    }

    /// What the method chose and found.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The rule that its decisions follow, unless a gallery or a call has another.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The shares of mates and of strangers that were named, among identities that were held out of training. None if
    /// there were too few to hold out.
    pub fn validated(&self) -> Option<NamingRates> {
        self.validated
    }

    /// Stands for all that decides a template. Models with one fingerprint can share a gallery.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Its encoder, which turns features into templates and compares those.
    pub fn matcher(&self) -> &dyn Matcher {
        &self.encoder
    }

    /// A vector for every sample, such that the model's distance is the squared Euclidean distance from a probe's to a
    /// gallery sample's. The sides differ only under cohort normalisation. A skipped sample's row is NaN.
    pub fn embed(&self, side: Side, input: &Input, job: &Job<'_>) -> Result<Vectors> {
        if let Some(Learned::Aam(_)) = self.own_layer() {
            return Err(Error::NoEmbedding(self.method.name()));
        }
        self.project(side, input, job)
    }

    /// Does as [`Self::embed`], except that AAM gives its mapped vectors. Their squared distance is its score without the
    /// manifold term.
    pub fn project(&self, side: Side, input: &Input, job: &Job<'_>) -> Result<Vectors> {
        let side = if let Some(Learned::Aam(_)) = self.own_layer() { Side::Gallery } else { side };
        let all = input.all();
        let batch = self.read(input, &all, Purpose::Features, job)?;
        let templates = self.templates(side, input, &batch, job)?.into_owned();
        let vectors = match self.own_layer() {
            Some(Learned::Aam(model)) => model.mapped(templates.rows())?,
            Some(Learned::Dpfd(model)) => model.explicit(&templates),
            _ => templates,
        };
        Ok(spread(vectors, &batch.rows, all.len()))
    }

    /// Every probe's distance to every sample of `enrolled`, a row for each probe. No sample is skipped.
    pub fn distances(&self, probes: &Input, enrolled: &Input, job: &Job<'_>) -> Result<Vectors> {
        let job = Job { skip_broken: None, ..job.clone() };
        let encode = |side, input: &Input| {
            let batch = self.read(input, &input.all(), Purpose::Features, &job)?;
            self.templates(side, input, &batch, &job).map(CowRows::into_owned)
        };
        Ok(self.matcher().distances(&encode(Side::Probe, probes)?, &encode(Side::Gallery, enrolled)?)?)
    }

    fn own_layer(&self) -> Option<&Learned> {
        self.encoder.layer.as_ref().map(Learned::without_levers)
    }

    pub(crate) fn scorer(&self) -> Scorer<'_> {
        Scorer { distance: self.encoder.plain_distance(), score: self.encoder.score(), calibration: &self.calibration }
    }

    /// The subjects of those `rows` that can be read. Their poses are checked first, if the method reads them.
    pub(crate) fn read<'a>(
        &self,
        input: &'a Input,
        rows: &[usize],
        purpose: Purpose,
        job: &Job<'_>,
    ) -> Result<Batch<'a>> {
        if self.method.pose_use().when_encoding {
            rows.iter().try_for_each(|&row| input.pose(row, self.poses()).map(drop))?;
        }
        self.features().read(input, rows, purpose, job)
    }

    /// A subject's pose in degrees, if it is known.
    pub(crate) fn pose(&self, input: &Input, batch: &Batch<'_>, subject: usize) -> Option<f64> {
        let labelled = input.pose(batch.rows[subject], self.poses()).ok().flatten();
        labelled.or_else(|| batch.observation(input, subject).yaw.filter(|_| self.encoder.estimates_poses))
    }

    /// Each subject's pose, or none at all if the method does not read them.
    pub(crate) fn poses_of(&self, input: &Input, batch: &Batch<'_>) -> Vec<Option<f64>> {
        let count = if self.method.pose_use().when_encoding { batch.rows.len() } else { 0 };
        (0..count).map(|subject| self.pose(input, batch, subject)).collect()
    }

    fn templates<'a>(&self, side: Side, input: &Input, batch: &'a Batch<'_>, job: &Job<'_>) -> Result<CowRows<'a>> {
        self.encoder.templates(side, batch.features.rows(), &self.poses_of(input, batch), job.progress)
    }
}
