//! The method with nothing to tune: it learns a metric on each of several views of the features, and weighs them by
//! cross-validation on the training samples alone.
//!
//! A *channel* is one view: a block of the features as it is, through an RBF kernel, or, for an image, as local
//! histograms. Each is whitened by its within-identity covariance and scaled to unit length. One more channel is the
//! first block's plain cosine, for when nothing learned does better. The weighted channels are joined into one vector,
//! with two more values that correct for crowded neighbourhoods.
//!
//! The same levers can be put round any other method with [`Levers`].
//!
//! ```
//! use crosspose_auto::Auto;
//! use crosspose_core::{Fit, Mat, TrainingSet};
//!
//! // Twelve identities, four samples each, under a nuisance that is ten times as strong as they are.
//! let wave = |a: usize, b: usize| ((a * a * 7 + a * b * 3 + b) as f64).sin();
//! let samples = Mat::from_fn(48, 8, |i, j| wave(i / 4, j) + 10.0 * wave(i, 99));
//! let fitted = Auto::default().fit(&TrainingSet::new(samples.as_ref(), (0..48).map(|i| i / 4))?)?;
//!
//! let validated = |name| fitted.report.get(name).and_then(|rate| rate.as_f64());
//! assert!(validated("validated rank1") > validated("validated rank1 of nearest"));
//! # Ok::<(), crosspose_core::Error>(())
//! ```

mod basis;
mod block;
mod candidate;
mod canonical;
mod channel;
mod cohort;
mod folds;
mod fusion;
mod histograms;
mod levers;
mod model;
mod params;
mod rows;
mod trial;
mod validation;
mod whitening;

pub use block::{Block, ImageShape};
pub use levers::{Lever, Levered, Levers};
pub use model::AutoModel;
pub use params::{Ablation, Auto};
