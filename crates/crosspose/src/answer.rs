//! What identification and verification answer.

use crosspose_decision::Status;
use serde::Serialize;

/// An enrolled identity and its distance from a probe.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Match {
    /// Its name.
    pub identity: String,
    /// The distance to its nearest template. Smaller is closer.
    pub distance: f32,
}

/// Who or what one subject is.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Answer {
    /// The probe's path as it was written, or its row.
    pub probe: String,
    /// The probe's index in its input.
    #[serde(skip)]
    pub row: usize,
    /// The subject's box as `[x, y, width, height]` in pixels: the input's own, or else the detector's.
    #[serde(rename = "box")]
    pub bounds: Option<[i64; 4]>,
    /// How sure the answer is.
    pub status: Status,
    /// The first of `matches` if the status is a match, and otherwise none.
    pub identity: Option<String>,
    /// The share of strangers that would score this well against this gallery, which is the least false accept rate
    /// that makes it a match. None where that is not known.
    pub far: Option<f64>,
    /// The greatest distance at which this probe would have been a match. None if distance did not decide it.
    pub threshold: Option<f32>,
    /// Distinct identities, best first.
    pub matches: Vec<Match>,
}

/// Whether two samples show one identity.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Verdict {
    /// Their distance. Smaller is closer.
    pub distance: f32,
    /// Whether they are a match. None if too little is known to tell.
    pub same: Option<bool>,
    /// The greatest distance at which they would have been a match. None if distance did not decide it.
    pub threshold: Option<f32>,
    /// How sure the answer is.
    pub status: Status,
    /// The share of strangers that would score this well. None where that is not known.
    pub far: Option<f64>,
}

/// A box to the nearest pixels.
pub(crate) fn whole_pixels(bounds: [f64; 4]) -> [i64; 4] {
    bounds.map(|value| value.round() as i64)
}
