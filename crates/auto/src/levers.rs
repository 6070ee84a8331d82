//! `auto`'s levers, round any other method.

use crosspose_core::{Error, Fitted, Matcher, Result, Rows, Samples, Side, Templates, TrainingSet, Vectors};
use crosspose_linalg::{Mat, scaled};
use crosspose_search::{Distance, Euclidean, distances};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::basis::Basis;
use crate::block::Block;
use crate::canonical::CanonicalSet;
use crate::channel::{Channel, Descriptor};
use crate::cohort::{COHORT_WIDTH, Cohort, Members, Strengths};
use crate::params::Auto;
use crate::rows::concatenate;

/// The cohort's strengths round another method, where no validation chooses them.
const STRENGTHS: Strengths = Strengths { gallery: 0.5, probe: 0.5 };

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
    /// The channels that replace the features. Empty if the method takes them as they are.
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
        let canonical = CanonicalSet::new(data);
        let lifts = self.lifts(canonical.features.rows())?;
        let Fitted { model: inner, report } = if lifts.is_empty() {
            fit(data)?
        } else {
            let lifted = lift(&lifts, Vectors::from_f64(data.samples()).rows());
            fit(&data.with_samples(lifted.rows().to_f64().as_ref()))?
        };
        let unit_length = self.has(Lever::UnitLength);
        let mut model = Levered { input_width: data.width(), lifts, inner, unit_length, cohort: None };
        if self.has(Lever::Cohort) {
            model.cohort = Some(cohort_of(&model, &canonical)?);
        }
        Ok(Fitted { model, report: report.with("levers", self.names().join(", ")) })
    }

    /// The names of the levers that are on, in the order in which they act.
    fn names(&self) -> Vec<&'static str> {
        let names = [
            (Lever::Histograms, "histograms"),
            (Lever::Kernel, "kernel"),
            (Lever::UnitLength, "unit length"),
            (Lever::Cohort, "cohort"),
        ];
        names.into_iter().filter(|&(lever, _)| self.has(lever)).map(|(_, name)| name).collect()
    }

    /// The channels that replace the features, each at a total variance of 1. There are none if no lever asks for them.
    fn lifts(&self, training: Rows<'_>) -> Result<Vec<Channel>> {
        if !self.has(Lever::Kernel) && !self.has(Lever::Histograms) {
            return Ok(Vec::new());
        }
        let dimension = Auto::default().dimension;
        let sample = training.select(&Basis::sample(training.len(), dimension));
        let all = Descriptor::all(&self.blocks, sample.rows())?;
        let mut lifts = Vec::new();
        for of_block in all.chunk_by(|(_, a), (_, b)| a.columns == b.columns) {
            let (values, histograms) = of_block.split_at(1);
            let descriptors = if self.has(Lever::Histograms) && !histograms.is_empty() { histograms } else { values };
            for (_, descriptor) in descriptors {
                let described = descriptor.apply(sample.rows());
                let Some(basis) = Basis::fit(described.rows(), self.has(Lever::Kernel), dimension)? else { continue };
                let scale = (described.len() as f64).sqrt() / basis.coordinates(described.rows())?.norm_l2();
                let map = scaled(Mat::identity(basis.dimension(), basis.dimension()).as_ref(), scale);
                lifts.push(Channel::new(descriptor.clone(), basis, map.as_ref())?);
            }
        }
        if lifts.is_empty() { Err(Error::NoVariation { pose: None }) } else { Ok(lifts) }
    }
}

/// The values of all the `lifts`, side by side.
fn lift(lifts: &[Channel], rows: Rows<'_>) -> Vectors {
    let width = lifts.iter().map(Channel::width).sum();
    concatenate(rows, width, |rows| lifts.iter().map(|lift| lift.apply(rows)).collect())
}

/// A cohort of the `training` samples, as `model` encodes them.
fn cohort_of(model: &impl Matcher, training: &CanonicalSet) -> Result<Cohort> {
    let members = Members::evenly_spaced(training);
    let features = training.features.rows().select(&members.rows);
    let templates = model.encode(Side::Gallery, Samples::new(features.rows()))?;
    let total = distances(&Euclidean, templates.rows(), templates.rows()).rows().to_f64().sum();
    // Twice the mean, since unseen samples can lie farther out than the cohort's own and must still have a penalty.
    let unrelated_distance = 2.0 * total / templates.len().pow(2) as f64;
    Ok(Cohort::new(members, templates, unrelated_distance as f32, STRENGTHS))
}

impl<M> Levered<M> {
    /// The method's own model.
    pub fn inner(&self) -> &M {
        &self.inner
    }

    /// The number of values at a template's end that are the cohort's coordinates.
    pub fn cohort_width(&self) -> usize {
        if self.cohort.is_some() { COHORT_WIDTH } else { 0 }
    }
}

impl<M: Matcher> Matcher for Levered<M> {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        let features = samples.features(self.input_width)?;
        let mut templates = if self.lifts.is_empty() {
            self.inner.encode(side, samples)?
        } else {
            self.inner.encode(side, samples.with_features(lift(&self.lifts, features).rows()))?
        };
        if self.unit_length {
            templates.scale_to_unit_length();
        }
        let Some(cohort) = &self.cohort else { return Ok(templates) };
        let extend =
            |rows: Rows<'_>| vec![Vectors::new(rows.values().into(), rows.width()), cohort.coordinates(side, rows)];
        Ok(concatenate(templates.rows(), self.template_width(side), extend))
    }

    fn template_width(&self, side: Side) -> usize {
        self.inner.template_width(side) + self.cohort_width()
    }

    fn distance(&self) -> &dyn Distance {
        self.inner.distance()
    }
}
