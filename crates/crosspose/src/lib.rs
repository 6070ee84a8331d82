//! Recognise faces and objects from another viewpoint than the enrolled one.
//!
//! This crate is the pipeline: files to features, a [`Method`] fitted into a [`Model`], a [`Recogniser`] over a stored
//! gallery, and [`evaluate`]. The parts are re-exported, and each is usable alone.
//!
//! ```
//! use crosspose::dataset::{Listing, render};
//! use crosspose::{Input, Job, Method, Recogniser, Training};
//!
//! let folder = tempfile::tempdir()?;
//! let manifest = render::write_demo_set(folder.path(), 0, &|_| {})?;
//! let (input, job) = (Input::images(Listing::open(&[manifest])?), Job::default());
//!
//! let model = Training { method: Method::Adpr, ..Training::default() }.train(&input, &job)?;
//! let file = folder.path().join("heads.gallery");
//! crosspose::enroll(&file, Some(&model), &input, &job)?;
//! let answers = Recogniser::open(&file)?.identify(&input, 3, &job)?;
//! assert_eq!((answers.len(), answers[0].matches.len()), (180, 3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod decision;
mod error;
pub mod evaluate;
mod extraction;
mod feature_choice;
mod feature_space;
mod input;
mod job;
mod learned;
mod method;
mod model;
mod model_file;
mod output;
mod recogniser;
mod settings;
mod training;
mod upkeep;
#[cfg(feature = "workloads")]
pub mod workloads;

pub use crosspose_aam as aam;
pub use crosspose_adpr as adpr;
pub use crosspose_auto as auto;
pub use crosspose_baselines as baselines;
pub use crosspose_core as core;
pub use crosspose_dataset as dataset;
pub use crosspose_eval as eval;
pub use crosspose_features as features;
pub use crosspose_gallery as gallery;
pub use crosspose_linalg as linalg;
pub use crosspose_metric as metric;
pub use crosspose_search as search;
pub use decision::{Decision, Rule, Verdict};
pub use error::{Error, Result};
pub use extraction::is_softened;
pub use feature_choice::FeatureChoice;
pub use feature_space::FeatureSpace;
pub use input::Input;
pub use job::{Job, Networks};
pub use learned::Learned;
pub use method::{Method, PoseUse};
pub use model::Model;
pub use model_file::MODEL_FORMAT_VERSION;
pub use output::Output;
pub use recogniser::{Answer, Match, Recogniser, enroll};
pub use settings::{Lever, Settings, SolverKind};
pub use training::Training;
