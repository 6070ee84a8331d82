//! What is known of one sample before its features are.

use std::fmt;
use std::path::PathBuf;

use crate::pose::Pose;

/// The part that a sample plays in a fixed protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Split {
    /// The sample is learned from.
    Train,
    /// The sample is enrolled.
    Gallery,
    /// The sample is identified.
    Probe,
    /// The sample is held out, and not assigned to the gallery or the probes.
    Test,
    /// The sample is held out for tuning. It stands in for the test samples where there are none.
    Validation,
}

impl Split {
    /// The split that a cell or a folder's name stands for, in any letter case.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        match name.trim().to_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "gallery" | "enrol" | "enroll" | "database" => Some(Self::Gallery),
            "probe" | "probes" | "query" | "queries" => Some(Self::Probe),
            "test" | "testing" | "eval" | "evaluation" | "holdout" => Some(Self::Test),
            "val" | "valid" | "validation" | "dev" => Some(Self::Validation),
            _ => None,
        }
    }
}

impl std::str::FromStr for Split {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::from_name(text)
            .ok_or_else(|| format!("the split is \"{text}\"; it must be train, gallery, probe, test or val"))
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Train => "train",
            Self::Gallery => "gallery",
            Self::Probe => "probe",
            Self::Test => "test",
            Self::Validation => "val",
        })
    }
}

/// Where in its image a sample is. Coordinates are those of the image as a viewer shows it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Region {
    /// The box: x and y of its top left corner, then width and height. They are pixels, unless the width and the height
    /// are at most 1: then they are shares of the image's size.
    pub crop: Option<[f64; 4]>,
    /// A file of points, relative to the same folder as the image's path.
    pub landmarks: Option<PathBuf>,
}

/// One sample's labels.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    /// The image, as its manifest or the caller wrote it. Ready vectors need none.
    pub path: Option<PathBuf>,
    /// Who or what the sample shows, as opaque text: `007` is not `7`.
    pub identity: Option<String>,
    /// The viewpoint.
    pub pose: Option<Pose>,
    /// The part that the sample plays in a fixed protocol.
    pub split: Option<Split>,
    /// The camera that took the image, as opaque text.
    pub camera: Option<Box<str>>,
    /// The sample's fold in the user's cross-validation, as opaque text.
    pub fold: Option<Box<str>>,
    /// Where in the image the sample is. It is boxed, since most samples have none and there may be millions.
    pub region: Option<Box<Region>>,
    /// The manifest row that the sample came from.
    pub row: Option<u64>,
}

impl Record {
    /// The sample's box as it was written: see [`Region::crop`].
    pub fn crop(&self) -> Option<[f64; 4]> {
        self.region.as_ref()?.crop
    }

    /// The sample's box if it is written in pixels, for when its image is not at hand.
    pub fn pixel_crop(&self) -> Option<[f64; 4]> {
        self.crop().filter(|&[_, _, width, height]| width > 1.0 || height > 1.0)
    }

    /// The sample's box in pixels, given the width and height of its image.
    pub fn crop_in_pixels(&self, image_size: [usize; 2]) -> Option<[f64; 4]> {
        let [x, y, width, height] = self.crop()?;
        let [across, down] = if self.pixel_crop().is_some() { [1.0; 2] } else { image_size.map(|side| side as f64) };
        Some([x * across, y * down, width * across, height * down])
    }
}
