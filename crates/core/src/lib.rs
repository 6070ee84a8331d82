//! What every crosspose method shares: the [`TrainingSet`] that it learns from, the [`Fit`] and [`Matcher`] traits,
//! the [`Projection`] that most methods end as, and pair statistics from class sums.
//!
//! Rows are samples. Fitting is in f64; templates are stored and searched in f32. Smaller distances are closer.
//!
//! ```
//! use crosspose_core::{Matcher, Projection, Rows, Samples, Side};
//!
//! let nearest = Projection::identity(2);
//! let gallery = nearest.encode(Side::Gallery, Samples::new(Rows::new(&[0.0, 0.0, 3.0, 4.0], 2)))?;
//! let probes = nearest.encode(Side::Probe, Samples::new(Rows::new(&[3.0, 3.0], 2)))?;
//! assert_eq!(nearest.distances(&probes, &gallery)?.row(0), [18.0, 1.0]);
//! # Ok::<(), crosspose_core::Error>(())
//! ```

mod blocks;
mod error;
mod fit;
mod linear_map;
mod matcher;
mod preset;
mod projection;
mod regions;
mod report;
mod router;
mod scatter;
mod training;
mod views;

pub use blocks::{BlockMatrix, canonical_maps, cross_pose_products};
pub use crosspose_linalg::{Mat, MatRef, mat};
pub use crosspose_search::{CowRows, Rows, Vectors};
pub use error::{Error, MAX_MAGNITUDE, Result, require_at_least, require_non_negative};
pub use fit::{Fit, Fitted, Progress, Step};
pub use linear_map::LinearMap;
pub use matcher::{Matcher, Samples, Side, Templates, check_values};
pub use preset::{add_preset_key, resolve_preset};
pub use projection::Projection;
pub use regions::{PoseRegions, SAME_POSE, wrap_degrees};
pub use report::{Report, Setting, Value};
pub use router::{PoseRouter, Routed};
pub use scatter::{ClassSums, PairScatter, weighted_gram};
pub use training::TrainingSet;
pub use views::{PoseViews, View};
