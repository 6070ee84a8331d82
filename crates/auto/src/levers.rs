//! `auto`'s levers, round any other method.

use crosspose_core::{Error, Fitted, Matcher, Result, Rows, Samples, Side, Templates, TrainingSet, Vectors};
use crosspose_linalg::{Mat, scaled};
use crosspose_search::{Distance, Euclidean, distances};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::channel::{Block, Candidate, Channel, Frame, side_by_side};
use crate::cohort::{Cohort, USUAL_STRENGTH};
use crate::folds::Ordered;
use crate::params::Auto;

/// One of the things that `auto` adds to a plain metric, which any other method can be given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Lever {
    /// Replace each image by its local histograms.
    Histograms,
    /// Lift the features, or their histograms, through an RBF kernel.
    Kernel,
    /// Scale templates to length 1. It needs a method whose distance is Euclidean.
    UnitLength,
    /// Apply cohort normalisation. It needs a method whose distance is Euclidean.
    Cohort,
}

/// What to do before and after a method, at fixed settings.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Levers {
    /// What the features are, run by run. If empty, they are all of one kind.
    pub blocks: Vec<Block>,
    /// The levers that are on.
    pub on: Vec<Lever>,
}

/// A model inside its levers. With a kernel or a cohort, **it holds some training samples' features or templates.**
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Levered<M> {
    input_width: usize,
    /// Empty if the method takes the features as they are.
    lifts: Vec<Channel>,
    inner: M,
    unit_length: bool,
    cohort: Option<Cohort>,
}

impl Levers {
    fn has(&self, lever: Lever) -> bool {
        self.on.contains(&lever)
    }

    /// Lifts the features, has `fit` learn from them, and sets up what follows it.
    pub fn fit<M: Matcher>(
        &self,
        data: &TrainingSet<'_>,
        fit: impl FnOnce(&TrainingSet<'_>) -> Result<Fitted<M>>,
    ) -> Result<Fitted<Levered<M>>> {
        let ordered = Ordered::new(data);
        let lifts = if self.has(Lever::Kernel) || self.has(Lever::Histograms) {
            self.lifts(ordered.features.rows())?
        } else {
            Vec::new()
        };
        let Fitted { model: inner, report } =
            match (!lifts.is_empty()).then(|| lift(&lifts, Vectors::from_f64(data.samples()).rows())).flatten() {
                Some(lifted) => fit(&data.with_samples(lifted.rows().to_f64().as_ref()))?,
                None => fit(data)?,
            };
        let mut model =
            Levered { input_width: data.width(), lifts, inner, unit_length: self.has(Lever::UnitLength), cohort: None };
        if self.has(Lever::Cohort) {
            let (features, identities) = ordered.cohort();
            let templates = model.encode(Side::Gallery, Samples::new(features.rows()))?;
            let all = distances(&Euclidean, templates.rows(), templates.rows()).into_values();
            // Unseen samples can lie farther out than the cohort's own, and must still have a penalty to lose.
            let typical = 2.0 * all.iter().map(|&distance| f64::from(distance)).sum::<f64>() / all.len() as f64;
            model.cohort = Some(Cohort {
                templates,
                identities,
                typical: typical as f32,
                strength: USUAL_STRENGTH,
                probe_strength: None,
            });
        }
        let on = [
            ("histograms", self.has(Lever::Histograms)),
            ("kernel", self.has(Lever::Kernel)),
            ("unit length", self.has(Lever::UnitLength)),
            ("cohort", self.has(Lever::Cohort)),
        ];
        let names: Vec<&str> = on.into_iter().filter(|lever| lever.1).map(|lever| lever.0).collect();
        Ok(Fitted { model, report: report.with("levers", names.join(", ")) })
    }

    /// Each at a total variance of 1.
    fn lifts(&self, rows: Rows<'_>) -> Result<Vec<Channel>> {
        let dimension = Auto::default().dimension;
        let sample = rows.select(&Frame::sample(rows.len(), dimension));
        let all = Candidate::all(&self.blocks, sample.rows())?;
        let wants_histograms = |own: &Candidate| {
            self.has(Lever::Histograms) && all.iter().any(|other| other.has_histograms() && other.shares_block(own))
        };
        let mut lifts = Vec::new();
        for candidate in all.iter().filter(|own| !own.kernel && own.has_histograms() == wants_histograms(own)) {
            let values = candidate.source.apply(sample.rows());
            if let Some(frame) = Frame::fit(values.rows(), self.has(Lever::Kernel), dimension)? {
                let scale = (values.len() as f64).sqrt() / frame.coordinates(values.rows()).norm_l2();
                let map = scaled(Mat::identity(frame.dimension(), frame.dimension()).as_ref(), scale);
                lifts.push(frame.into_channel(candidate.source.clone(), &map)?);
            }
        }
        if lifts.is_empty() { Err(Error::NoVariation { pose: None }) } else { Ok(lifts) }
    }
}

fn lift(lifts: &[Channel], rows: Rows<'_>) -> Option<Vectors> {
    let width = lifts.iter().map(Channel::width).sum();
    (width > 0).then(|| side_by_side(rows, width, |rows| lifts.iter().map(|lift| lift.apply(rows)).collect()))
}

impl<M> Levered<M> {
    /// The method's own model.
    pub fn inner(&self) -> &M {
        &self.inner
    }

    /// The number of values at a template's end that are the cohort's coordinates.
    pub fn cohort_width(&self) -> usize {
        if self.cohort.is_some() { 2 } else { 0 }
    }
}

impl<M: Matcher> Matcher for Levered<M> {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        let lifted = lift(&self.lifts, samples.features(self.input_width)?);
        let mut templates =
            self.inner.encode(side, lifted.as_ref().map_or(samples, |lifted| samples.with_features(lifted.rows())))?;
        if self.unit_length {
            templates.scale_to_unit_length();
        }
        let Some(cohort) = &self.cohort else { return Ok(templates) };
        let extend =
            |rows: Rows<'_>| vec![Vectors::new(rows.values().into(), rows.width()), cohort.coordinates(side, rows)];
        Ok(side_by_side(templates.rows(), self.template_width(side), extend))
    }

    fn template_width(&self, side: Side) -> usize {
        self.inner.template_width(side) + self.cohort_width()
    }

    fn distance(&self) -> &dyn Distance {
        self.inner.distance()
    }
}
