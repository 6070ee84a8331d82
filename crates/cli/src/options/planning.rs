use clap::Args;
use crosspose::eval::RandomSplits;
use crosspose::evaluate::{Conditions, GalleryPose, Plan, Splitting};

use super::Learning;

const SPLITS: &str = "Random splits, for input with no \"split\" column";

/// How methods are trained and tested.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Planning {
    /// Shrink probes and non-frontal training images by this factor, and enlarge them again
    #[arg(long, value_name = "FACTOR")]
    downscale: Option<f64>,
    /// Do not tell the methods the probes' poses
    #[arg(long)]
    withhold_poses: bool,
    /// How many splits
    #[arg(long, value_name = "N", default_value_t = RandomSplits::default().count, help_heading = SPLITS)]
    splits: usize,
    /// The same seed gives the same splits
    #[arg(long, default_value_t = RandomSplits::default().seed, help_heading = SPLITS)]
    seed: u64,
    /// The share of identities that train
    #[arg(long, value_name = "SHARE", default_value_t = RandomSplits::default().train_share, help_heading = SPLITS)]
    train_share: f64,
    /// The share of test identities to leave out of the gallery, for an open-set test
    #[arg(long, value_name = "SHARE", default_value_t = RandomSplits::default().unenrolled_share, help_heading = SPLITS)]
    unenrolled_share: f64,
    /// The pose to enrol each test identity in, or "all" [default: the most frontal]
    #[arg(long, value_name = "POSE", help_heading = SPLITS)]
    gallery_pose: Option<GalleryPose>,
    #[command(flatten)]
    learning: Learning,
}

impl Planning {
    /// As the pipeline takes them, with the default method.
    pub fn plan(self) -> crosspose::Result<Plan> {
        let Self { splits: count, train_share, unenrolled_share, seed, downscale, withhold_poses, .. } = self;
        let random = RandomSplits { count, train_share, unenrolled_share, seed };
        Ok(Plan {
            training: self.learning.training()?,
            splitting: Splitting { random, gallery: self.gallery_pose.unwrap_or_default() },
            conditions: Conditions { downscale, withhold_poses },
            ..Plan::default()
        })
    }
}
