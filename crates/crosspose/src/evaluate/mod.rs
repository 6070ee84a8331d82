//! Training and testing methods on a protocol, through the same code as `train`, `enroll` and `identify`.
//!
//! A [`Plan`] says what to evaluate, and gives an [`Evaluation`]. An [`Experiment`] runs protocols of the caller's own.

mod distance_matrix;
mod experiment;
mod feature_store;
mod files;
mod folds;
mod labels;
mod leaks;
mod mistakes;
mod options;
mod pair_folds;
mod pair_trials;
mod plan;
mod readings;
mod report;
mod results;
mod scores;
mod splits;
mod trained;

pub(crate) use self::distance_matrix::DistanceMatrix;
pub use self::experiment::{Experiment, Run};
pub use self::feature_store::Conditions;
pub use self::files::{Files, locate_pairs};
pub use self::plan::Plan;
pub use self::results::{Evaluation, PairCounts, Sizes, Skipped};
pub use self::scores::import_scores;
pub use self::splits::{GalleryPose, Splitting};
