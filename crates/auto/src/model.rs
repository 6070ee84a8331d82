//! The fitted model, and how it turns features into templates.

use crosspose_core::{Matcher, Result, Rows, Samples, Side, Templates, Vectors};
use serde::{Deserialize, Serialize};

use crate::channel::Channel;
use crate::cohort::{COHORT_WIDTH, Cohort, Members, Strengths, UNRELATED_DISTANCE};
use crate::rows::concatenate;

/// A fitted `auto`. Its distance is squared Euclidean. **It holds some training samples' templates, and with a kernel
/// their features.**
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AutoModel {
    input_width: usize,
    channels: Vec<WeightedChannel>,
    cohort: Option<Cohort>,
}

/// A channel with its part in the distance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct WeightedChannel {
    pub channel: Channel,
    /// The factor on the squared distance between the channel's unit vectors.
    #[serde(rename = "share")]
    pub weight: f32,
}

impl WeightedChannel {
    fn apply(&self, rows: Rows<'_>) -> Vectors {
        let mut values = self.channel.apply(rows);
        values.scale_to_unit_length();
        for value in values.values_mut() {
            *value *= self.weight.sqrt();
        }
        values
    }
}

impl AutoModel {
    /// The cohort is made of the `members` of the `training` rows, unless both its `strengths` are 0.
    pub(crate) fn new(
        channels: Vec<WeightedChannel>,
        training: Rows<'_>,
        members: Members,
        strengths: Strengths,
    ) -> Self {
        let mut model = Self { input_width: training.width(), channels, cohort: None };
        if strengths != Strengths::default() {
            let templates = model.plain_templates(training.select(&members.rows).rows());
            model.cohort = Some(Cohort::new(members, templates, UNRELATED_DISTANCE, strengths));
        }
        model
    }

    /// The plain templates of its cohort of training samples, and a number for the identity of each.
    pub fn cohort(&self) -> Option<(Rows<'_>, &[usize])> {
        self.cohort.as_ref().map(|cohort| (cohort.templates.rows(), &cohort.identities[..]))
    }

    /// The number of leading values of a template that are its plain part, without the cohort's two coordinates.
    pub fn plain_width(&self) -> usize {
        self.channels.iter().map(|weighted| weighted.channel.width()).sum()
    }

    fn plain_templates(&self, rows: Rows<'_>) -> Vectors {
        concatenate(rows, self.plain_width(), |rows| self.channels.iter().map(|channel| channel.apply(rows)).collect())
    }
}

impl Matcher for AutoModel {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        Ok(concatenate(samples.features(self.input_width)?, self.template_width(side), |rows| {
            let plain = self.plain_templates(rows);
            let penalties = self.cohort.as_ref().map(|cohort| cohort.coordinates(side, plain.rows()));
            [plain].into_iter().chain(penalties).collect()
        }))
    }

    fn template_width(&self, _: Side) -> usize {
        self.plain_width() + if self.cohort.is_some() { COHORT_WIDTH } else { 0 }
    }
}
