//! The options of an evaluation.

use crosspose_eval::RandomSplits;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::feature_store::Conditions;
use super::plan::Plan;
use super::splits::{GalleryPose, Splitting};
use crate::error::Result;
use crate::method::Method;
use crate::options::{Declaration, Declared, Options, declarations_of};
use crate::training::Training;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct SplitOptions {
    /// The number of splits.
    splits: usize,
    /// The same seed gives the same splits.
    seed: u64,
    /// The share of identities that train.
    train_share: f64,
    /// The share of test identities to leave out of the gallery, for an open-set test.
    unenrolled_share: f64,
    /// The pose to enrol each test identity in, or "all". By default the most frontal.
    gallery_pose: Option<String>,
}

impl Default for SplitOptions {
    fn default() -> Self {
        let RandomSplits { count, train_share, unenrolled_share, seed } = RandomSplits::default();
        Self { splits: count, seed, train_share, unenrolled_share, gallery_pose: None }
    }
}

impl Declared for Plan {
    fn declarations() -> Vec<Declaration> {
        let splits = declarations_of::<SplitOptions>("Random splits, for input with no \"split\" or \"fold\" column");
        [declarations_of::<Conditions>("Conditions"), splits, Training::declarations()].concat()
    }
}

impl Plan {
    /// The plan that options choose for every method that the input allows.
    pub fn for_all_methods(options: &Options) -> Result<Self> {
        Ok(Self { skips_unfit_methods: true, ..Self::configure(&Method::ALL, options)? })
    }

    /// The plan that options choose for these methods, or for the default one if there are none.
    pub fn configure(methods: &[Method], options: &Options) -> Result<Self> {
        let methods = if methods.is_empty() { vec![Method::default()] } else { methods.into() };
        let SplitOptions { splits, seed, train_share, unenrolled_share, gallery_pose } = options.read()?;
        let splitting = Splitting {
            random: RandomSplits { count: splits, train_share, unenrolled_share, seed },
            gallery: gallery_pose.as_deref().map_or_default(GalleryPose::parse),
        };
        let training = Training::configure(&methods, options)?;
        Ok(Self { methods, training, splitting, conditions: options.read()?, ..Self::default() })
    }
}
