//! Decides whether a probe's nearest identity is its own, or whether the probe is a stranger.
//!
//! A [`Scorer`] gathers [`Evidence`] of how well strangers score against a gallery. A [`Judge`] then gives each probe
//! its false accept rate: the share of strangers that would score as well. A [`Rule`] turns that into a [`Status`].
//! Distances are squared, and a copy is at 0.
//!
//! ```
//! use crosspose_decision::{Calibration, Candidate, Judge, Probe, References, Rule, Score, Scorer, Status};
//! use crosspose_linalg::{Rows, Vectors};
//! use crosspose_search::Euclidean;
//!
//! let templates = Vectors::new(vec![0.0, 0.0, 10.0, 0.0, 0.0, 11.0, 12.0, 12.0], 2);
//! let gallery = References { templates, keys: vec![0, 1, 2, 3] };
//! let scorer = Scorer { distance: &Euclidean, score: Score::Ratio, calibration: &Calibration::default() };
//! let strangers = Rows::new(&[], 2);
//! let evidence = scorer.gather(&gallery, &[], strangers);
//! let judge = Judge { scorer, evidence: &evidence, identities: 4, strangers };
//!
//! let status = |template: &[f32], distance, rival| {
//!     let first = gallery.templates.rows().slice(0..1);
//!     let candidate = Candidate { rival: Some(rival), ..Candidate::new(0, first, distance) };
//!     judge.decide(Rule::default(), &Probe::new(template), &candidate).status
//! };
//! assert_eq!(status(&[1.0, 0.0], 1.0, 81.0), Status::Match);
//! assert_eq!(status(&[4.9, 0.0], 24.01, 26.01), Status::Unknown);
//! ```

mod calibration;
mod cohort;
mod evidence;
mod gap;
mod judge;
mod quality;
mod references;
mod rule;
mod tail;

pub use calibration::{Calibration, HeldOutGaps};
pub use cohort::Cohort;
pub use evidence::{Evidence, Score, Scorer};
pub use judge::{Candidate, Judge, Probe};
pub use quality::Quality;
pub use references::References;
pub use rule::{Decision, Rule, Status};
