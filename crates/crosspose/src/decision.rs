//! When a distance counts as the same identity.

use crosspose_auto::Calibration;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// How a threshold is set.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// The share of strangers that may be accepted, in one verification or in one search of a whole gallery.
    FalseAcceptRate(f64),
    /// The greatest distance that is accepted, whatever the gallery's size.
    Distance(f32),
}

impl Rule {
    /// What `auto` decides by, unless told otherwise.
    pub const USUAL: Self = Self::FalseAcceptRate(0.01);

    pub(crate) fn checked(self) -> Result<Self> {
        match self {
            Self::FalseAcceptRate(rate) if !(rate > 0.0 && rate < 1.0) => {
                Err(Error::Options(format!("--far is {rate}, but must lie between 0 and 1, such as 0.01 for 1%")))
            }
            Self::Distance(distance) => {
                Ok(crosspose_core::require_non_negative("--threshold", distance.into()).map(|_| self)?)
            }
            Self::FalseAcceptRate(_) => Ok(self),
        }
    }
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

/// A model's rule, with the evidence that it needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub(crate) rule: Option<Rule>,
    pub(crate) calibration: Option<Calibration>,
}

impl Decision {
    /// What to tell a user when [`Self::lacks_calibration`].
    pub const UNCALIBRATED: &str = "too few identities to calibrate a threshold (it takes 12, with two samples or more \
                                    each), so this model never answers unknown";

    /// The rule, if the model has one.
    pub fn rule(&self) -> Option<Rule> {
        self.rule
    }

    /// Decides by another rule from now on.
    pub fn set_rule(&mut self, rule: Rule) -> Result<()> {
        if matches!(rule.checked()?, Rule::FalseAcceptRate(_)) && self.calibration.is_none() {
            let problem = "this model is not calibrated, so it cannot hold a false accept rate; train on 12 identities or \
                           more, with auto or with --far, or give a distance with --threshold";
            return Err(Error::Options(problem.into()));
        }
        self.rule = Some(rule);
        Ok(())
    }

    /// Whether it was asked for a false accept rate, but had too few identities to calibrate.
    pub fn lacks_calibration(&self) -> bool {
        self.rule.is_some() && self.threshold(1).is_none()
    }

    /// What one comparison at this distance means.
    pub fn verdict(&self, distance: f32) -> Verdict {
        let threshold = self.threshold(1);
        Verdict { distance, same: threshold.map(|threshold| distance <= threshold), threshold }
    }

    /// The greatest distance that is accepted when a sample is compared with this many templates. Without one, the
    /// best match is always the answer.
    pub fn threshold(&self, comparisons: usize) -> Option<f32> {
        match self.rule? {
            Rule::Distance(distance) => Some(distance),
            Rule::FalseAcceptRate(rate) => Some(self.calibration.as_ref()?.threshold(rate, comparisons)),
        }
    }
}
