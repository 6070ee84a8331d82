use crosspose_core::{Matcher, Result, Rows, Samples, Side, Templates, Vectors};
use serde::{Deserialize, Serialize};

use crate::calibration::Calibration;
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
    calibration: Option<Calibration>,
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
        calibration: Option<Calibration>,
    ) -> Self {
        let channels = channels.into_iter().map(|(channel, share)| Weighted { channel, share }).collect();
        let model = Self { input_width: cohort.width(), channels, cohort: None, calibration };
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

    /// Its impostor distances on held-out identities; none if there were too few.
    pub fn calibration(&self) -> Option<&Calibration> {
        self.calibration.as_ref()
    }

    fn joined_width(&self) -> usize {
        self.channels.iter().map(|weighted| weighted.channel.width()).sum()
    }

    fn join(&self, rows: Rows<'_>) -> Vectors {
        let weigh = |rows: Rows<'_>, Weighted { channel, share }: &Weighted| {
            let mut values = channel.apply(rows);
            values.scale_to_unit_length();
            values.values_mut().iter_mut().for_each(|value| *value *= share.sqrt());
            values
        };
        side_by_side(rows, self.joined_width(), |rows| {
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
        self.joined_width() + if self.cohort.is_some() { 2 } else { 0 }
    }
}
