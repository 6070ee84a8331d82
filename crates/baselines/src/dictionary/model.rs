//! Encoding with fitted dictionaries.

use crosspose_core::{Fit, Matcher, PoseRouter, Projection, Result, Samples, Side, Templates, TrainingSet, Vectors};
use crosspose_metric::Kissme;
use serde::{Deserialize, Serialize};

use super::domain::Coder;

/// A fitted [`Scdl`](crate::Scdl) or [`Cfdl`](crate::Cfdl). A sample's pose, given or classified, picks its dictionary.
/// The mapped codes are scaled to length 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DictionaryModel {
    pub(super) router: PoseRouter,
    pub(super) frontal_region: usize,
    pub(super) other: Coder,
    pub(super) frontal: Coder,
    /// The KISSME map that follows, if one was asked for.
    pub(super) metric: Option<Projection>,
}

impl DictionaryModel {
    /// Learns KISSME on the training samples' templates.
    pub(super) fn learn_metric(&mut self, data: &TrainingSet<'_>) -> Result<()> {
        let features = Vectors::from_f64(data.samples());
        let poses: Vec<Option<f64>> = data.poses().unwrap_or_default().iter().copied().map(Some).collect();
        let samples = Samples::new(features.rows()).with_poses(&poses)?;
        let templates = self.encode(Side::Gallery, samples)?.rows().to_f64();
        self.metric = Some(Kissme::default().fit(&data.with_samples(templates.as_ref()))?.model);
        Ok(())
    }
}

impl Matcher for DictionaryModel {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        let coder = |region| if region == self.frontal_region { &self.frontal } else { &self.other };
        let routed = self.router.route(samples)?;
        let mut templates = routed.encode(self.frontal.output.output_width(), |region, rows| coder(region).apply(rows));
        templates.scale_to_unit_length();
        match &self.metric {
            Some(metric) => metric.encode(side, Samples::new(templates.rows())),
            None => Ok(templates),
        }
    }

    fn template_width(&self, side: Side) -> usize {
        self.metric.as_ref().map_or(self.frontal.output.output_width(), |metric| metric.template_width(side))
    }
}
