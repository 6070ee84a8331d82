//! What training knows of strangers.

use crosspose_search::Distance;
use serde::{Deserialize, Serialize};

use crate::cohort::Cohort;
use crate::gap::{References, stranger_gaps};
use crate::quality::Quality;

/// What a model brings to a decision. The default, which knows nothing, is that of a model with no training.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// Templates of training identities.
    pub cohort: Option<Cohort>,
    /// Gaps of identities that were held out of the fit.
    pub held_out: HeldOutGaps,
    /// The quality of some training pictures of the kind that is enrolled.
    pub quality: Vec<Quality>,
}

/// The gaps of identities that a model never saw, when they are searched as strangers.
///
/// A gallery can measure the gaps of its own pictures, but probes are often another kind of picture, such as profiles.
/// These searches tell how the gaps of the two kinds compare.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct HeldOutGaps {
    references: Mean,
    probes: Mean,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Mean {
    sum: f64,
    count: usize,
}

impl Mean {
    fn add(&mut self, values: &[f64]) {
        self.sum += values.iter().sum::<f64>();
        self.count += values.len();
    }

    /// None unless it is above 0.
    fn value(self) -> Option<f64> {
        (self.sum > 0.0).then(|| self.sum / self.count as f64)
    }
}

impl HeldOutGaps {
    /// Adds one fold's searches, all encoded by that fold's model. `references` has one template of each identity: first
    /// those of the `held_out` identities, and then those that trained. `probes` are the held-out identities' others.
    pub fn add(
        &mut self,
        distance: &dyn Distance,
        references: References<'_>,
        held_out: usize,
        probes: References<'_>,
    ) {
        self.references.add(&stranger_gaps(distance, references.first(held_out), references));
        self.probes.add(&stranger_gaps(distance, probes, references));
    }

    /// The mean gap of references, if any were searched.
    pub(crate) fn of_references(&self) -> Option<f64> {
        self.references.value()
    }

    /// The mean gap of probes over that of references, if both were searched.
    pub(crate) fn probe_ratio(&self) -> Option<f64> {
        Some(self.probes.value()? / self.references.value()?)
    }
}
