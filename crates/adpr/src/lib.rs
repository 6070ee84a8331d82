//! Aligned Discriminative Pose Robust descriptors (Sanyal, Mandal and Biswas, ICIP 2017).
//!
//! From a few labelled poses, ADPR learns one linear map under which a sample of any pose can be matched. A probe
//! needs no pose. The modules follow the paper's section 2.
//!
//! ```
//! use crosspose_adpr::{Adpr, Fit, Mat, Matcher, Rows, Samples, Side, TrainingSet};
//!
//! // Six identities, each seen at -45, 0 and 45 degrees. The pose swamps the last two features.
//! let view = |who: f64, pose: f64| [who.sin(), who.cos(), (2.0 * who).sin(), pose / 9.0, who * pose / 90.0];
//! let labels: Vec<(u8, f64)> = (0..6).flat_map(|who| [-45.0, 0.0, 45.0].map(|pose| (who, pose))).collect();
//! let samples = Mat::from_fn(18, 5, |i, j| view(labels[i].0.into(), labels[i].1)[j]);
//! let poses: Vec<f64> = labels.iter().map(|label| label.1).collect();
//! let data = TrainingSet::new(samples.as_ref(), labels.iter().map(|label| label.0))?.with_poses(&poses)?;
//! let model = Adpr::default().fit(&data)?.model;
//!
//! // Enrol two new identities from the front, and recognise the second from a new angle.
//! let enrolled: Vec<f32> = [view(1.5, 0.0), view(3.5, 0.0)].concat().iter().map(|&v| v as f32).collect();
//! let gallery = model.encode(Side::Gallery, Samples::new(Rows::new(&enrolled, 5)))?;
//! let probe = model.encode(Side::Probe, Samples::new(Rows::new(&view(3.5, 30.0).map(|v| v as f32), 5)))?;
//! let distances = model.distances(&probe, &gallery)?;
//! assert!(distances.row(0)[1] < distances.row(0)[0]);
//! # Ok::<(), crosspose_adpr::Error>(())
//! ```

mod descriptor;
mod fit;
mod metrics;
mod params;
mod subspaces;

pub use crosspose_core::{Error, Fit, Mat, Matcher, Rows, Samples, Side, TrainingSet};
pub use descriptor::{Descriptor, SetMetric, SubspaceSet};
pub use params::Adpr;
pub use subspaces::Bases;
