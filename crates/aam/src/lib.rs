//! Associate Appearance Manifolds (Chen, Wang, Xiao and Cai, "Learning associate appearance manifolds for cross-pose
//! face recognition").
//!
//! AAM learns a map for each pose, under which the step from one pose to another looks the same for people who look
//! alike. It scores a probe and a gallery row by how well their difference matches that of the probe's nearest
//! training identity. **A model therefore holds the training samples' features.**
//!
//! [`Fit::fit`] learns one model for all training poses, or with [`Aam::paper`] one for each pair of them.
//! [`Aam::prepare`] leads to the model of any single pair, and [`Aam::fit_sides`] takes two sides with different
//! features.
//!
//! ```
//! use crosspose_aam::{Aam, Fit, Mat, Matcher, Rows, Samples, Side, TrainingSet};
//!
//! let view = |who: f64, pose: f64| [who.sin(), who.cos(), (2.0 * who).sin(), pose / 9.0, who * pose / 900.0];
//! let labels: Vec<(u8, f64)> = (0..8).flat_map(|who| [0.0, 45.0].map(|pose| (who, pose))).collect();
//! let samples = Mat::from_fn(16, 5, |i, j| view(labels[i].0.into(), labels[i].1)[j]);
//! let poses: Vec<f64> = labels.iter().map(|label| label.1).collect();
//! let data = TrainingSet::new(samples.as_ref(), labels.iter().map(|label| label.0))?.with_poses(&poses)?;
//! let model = Aam::default().fit(&data)?.model;
//!
//! // No pose is given here, so the model classifies it.
//! let enrolled: Vec<f32> = [view(1.5, 0.0), view(3.5, 0.0)].concat().iter().map(|&v| v as f32).collect();
//! let gallery = model.encode(Side::Gallery, Samples::new(Rows::new(&enrolled, 5)))?;
//! let probe = model.encode(Side::Probe, Samples::new(Rows::new(&view(3.5, 45.0).map(|v| v as f32), 5)))?;
//! let distances = model.distances(&probe, &gallery)?;
//! assert!(distances.row(0)[1] < distances.row(0)[0]);
//! # Ok::<(), crosspose_aam::Error>(())
//! ```

mod association;
mod fit;
mod model;
mod objective;
mod pairwise;
mod params;
mod recognition;
mod solver;
#[cfg(test)]
mod tests;
mod training_pose;
mod two_sides;

pub use crosspose_core::{Error, Fit, Mat, Matcher, Rows, Samples, Side, TrainingSet};
pub use fit::Prepared;
pub use model::AamModel;
pub use params::Aam;
pub use solver::Solver;
