use crosspose_core::{Matcher, Result, Rows, Samples, Side, Templates, Vectors};
use serde::{Deserialize, Serialize};

use crate::channel::{Channel, side_by_side};
use crate::cohort::{Cohort, Strengths};

/// The squared distance between unit vectors at right angles, as unrelated samples about are.
pub(crate) const UNRELATED: f32 = 2.0;

/// A fitted `auto`. Its distance is squared Euclidean. **It holds some training samples' features and templates.**
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AutoModel {
    input_width: usize,
    channels: Vec<Weighted>,
    cohort: Option<Cohort>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Weighted {
    channel: Channel,
    /// Of the distance.
    share: f32,
}

impl AutoModel {
    pub(crate) fn new(
        channels: Vec<(Channel, f32)>,
        (cohort, identities): (Vectors, Vec<usize>),
        strengths: Strengths,
    ) -> Self {
        let channels = channels.into_iter().map(|(channel, share)| Weighted { channel, share }).collect();
        let model = Self { input_width: cohort.width(), channels, cohort: None };
        Self {
            cohort: (strengths != Strengths::default()).then(|| Cohort {
                templates: model.join(cohort.rows()),
                identities,
                typical: UNRELATED,
                strength: strengths.gallery,
                probe_strength: Some(strengths.probe),
            }),
            ..model
        }
    }

    /// The plain templates of its cohort of training samples, and a number for the identity of each.
    pub fn cohort(&self) -> Option<(Rows<'_>, &[usize])> {
        self.cohort.as_ref().map(|cohort| (cohort.templates.rows(), &cohort.identities[..]))
    }

    /// The number of leading values of a template that are its plain part, without the cohort's two coordinates.
    pub fn plain_width(&self) -> usize {
        self.channels.iter().map(|weighted| weighted.channel.width()).sum()
    }

    fn join(&self, rows: Rows<'_>) -> Vectors {
        let weigh = |rows: Rows<'_>, Weighted { channel, share }: &Weighted| {
            let mut values = channel.apply(rows);
            values.scale_to_unit_length();
            values.values_mut().iter_mut().for_each(|value| *value *= share.sqrt());
            values
        };
        side_by_side(rows, self.plain_width(), |rows| {
            self.channels.iter().map(|channel| weigh(rows, channel)).collect()
        })
    }
}

impl Matcher for AutoModel {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        Ok(side_by_side(samples.features(self.input_width)?, self.template_width(side), |rows| {
            let joined = self.join(rows);
            let correction = self.cohort.as_ref().map(|cohort| cohort.coordinates(side, joined.rows()));
            [joined].into_iter().chain(correction).collect()
        }))
    }

    fn template_width(&self, _: Side) -> usize {
        self.plain_width() + if self.cohort.is_some() { 2 } else { 0 }
    }
}
