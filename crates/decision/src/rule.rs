//! What a user asks of a decision, and what a decision says.

use std::fmt;

use serde::{Deserialize, Serialize};

/// When the nearest identity counts as a match.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// At most this share of strangers may be named, in one verification or in one search of a whole gallery.
    FalseAcceptRate(f64),
    /// It is a match within this distance, whatever the gallery's size.
    Distance(f32),
    /// It is always a match, since every probe is known to be enrolled.
    ClosedSet,
}

impl Default for Rule {
    /// One stranger in a hundred may be named.
    fn default() -> Self {
        Self::FalseAcceptRate(0.01)
    }
}

/// How sure an answer is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The rule accepts the nearest identity.
    Match,
    /// At most a quarter of strangers would score as well, or too little is known to tell.
    Possible,
    /// The probe looks like a stranger.
    Unknown,
    /// The image holds no face.
    NoFace,
}

impl Status {
    /// Every status.
    pub const ALL: [Self; 4] = [Self::Match, Self::Possible, Self::Unknown, Self::NoFace];

    /// The word for it in text and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Match => "match",
            Self::Possible => "possible",
            Self::Unknown => "unknown",
            Self::NoFace => "no_face",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The decision on a probe's nearest identity.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Decision {
    /// How sure it is.
    pub status: Status,
    /// The share of strangers that would score this well, which is the least false accept rate that makes it a match.
    /// None where that is not known.
    pub far: Option<f64>,
    /// The greatest distance at which this probe would have been a match. None if distance does not decide it.
    pub threshold: Option<f32>,
}

impl Decision {
    /// The decision for a face whose identity a better face of the same photo has matched. One person is seldom in a photo
    /// twice, so a match then takes much stronger evidence.
    #[must_use]
    pub fn on_second_appearance(self, rule: Rule) -> Self {
        const ODDS_AGAINST: f64 = 100.0;
        let (Rule::FalseAcceptRate(rate), Status::Match, Some(far)) = (rule, self.status, self.far) else {
            return self;
        };
        let far = (ODDS_AGAINST * far).min(1.0);
        Self { status: if far <= rate { Status::Match } else { Status::Possible }, far: Some(far), threshold: None }
    }
}
