//! Recognise faces and objects from another viewpoint than the enrolled one.
//!
//! Data flows one way: images, subjects, features, templates, candidates, decision. This crate is that pipeline. A
//! [`Recogniser`] answers from a stored gallery, [`Training`] fits a [`Method`] into a [`Model`], and [`evaluate`]
//! measures both. The parts are re-exported, and each is usable alone.
//!
//! People and things need no training: see [`ModelSource`]. This example trains on rendered heads, which need no weights.
//!
//! ```
//! use crosspose::dataset::{Listing, render};
//! use crosspose::{Image, Input, Job, Method, Recogniser, Training};
//!
//! let folder = tempfile::tempdir()?;
//! let manifest = render::write_demo_set(folder.path(), 0, &|_| {})?;
//! let (input, job) = (Input::images(Listing::open(&[manifest])?), Job::default());
//!
//! let model = Training { method: Method::Adpr, ..Training::default() }.train(&input, &job)?;
//! let file = folder.path().join("people.gallery");
//! crosspose::enroll(&file, Some(&model), &input, &job)?;
//! # let enrolled = input.listing.select(crosspose::dataset::Split::Gallery)?[0];
//! # let photo = input.listing.image_path(enrolled).unwrap();
//!
//! let people = Recogniser::open(&file)?;
//! for answer in people.identify(&Image::open(&photo)?)? {
//!     println!("{:?}: {}", answer.bounds, answer.identity.as_deref().unwrap_or("a stranger"));
//! #   assert_eq!(answer.identity, input.listing.records()[enrolled].identity);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod answer;
mod calibration;
mod clustering;
mod detection;
mod drawing;
mod encoder;
mod enrolled;
mod error;
pub mod evaluate;
mod examples;
mod extraction;
mod facts;
mod feature_choice;
mod feature_layout;
mod feature_space;
mod identification;
mod input;
mod job;
mod learned;
mod linkage;
mod method;
mod model;
mod model_file;
mod model_format1;
mod model_source;
mod name;
mod observation;
mod open_set;
pub mod options;
mod output;
mod recogniser;
mod rule;
mod settings;
mod training;
mod verification;

pub use answer::{Answer, Match, Verdict};
pub use clustering::{Membership, write_clusters};
pub use crosspose_aam as aam;
pub use crosspose_adpr as adpr;
pub use crosspose_auto as auto;
pub use crosspose_baselines as baselines;
pub use crosspose_core as core;
pub use crosspose_dataset as dataset;
pub use crosspose_dataset::ReadOptions;
pub use crosspose_decision as decision;
pub use crosspose_decision::{Rule, Status};
pub use crosspose_eval as eval;
pub use crosspose_features as features;
pub use crosspose_features::{Image, Weights};
pub use crosspose_gallery as gallery;
pub use crosspose_linalg as linalg;
pub use crosspose_metric as metric;
pub use crosspose_search as search;
pub use detection::{Detection, detect};
pub use drawing::{Annotation, draw, draw_text};
pub use error::{Error, OptionError, Result};
pub use extraction::is_softened;
pub use facts::Facts;
pub use feature_choice::FeatureChoice;
pub use feature_space::FeatureSpace;
pub use identification::IdentifyOptions;
pub use input::{ImageSource, Input, unlabelled};
pub use job::{Job, Networks, WAITING_TO_ERASE};
pub use method::{Method, PoseUse};
pub use model::Model;
pub use model_file::MODEL_FORMAT_VERSION;
pub use model_source::ModelSource;
pub use output::Output;
pub use recogniser::{
    Enrolment, Learning, LearningOutcome, Recogniser, Removal, SampleInfo, Suspicion, Validation, enroll, enroll_parts,
};
pub use rule::RuleOptions;
pub use settings::{Settings, SharedSettings};
pub use training::Training;
