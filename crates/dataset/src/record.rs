//! What is known of one sample before its features are.

use std::fmt;
use std::path::PathBuf;

use crate::pose::Pose;

/// The part that a sample plays in a fixed protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Split {
    /// Learned from.
    Train,
    /// Enrolled.
    Gallery,
    /// Identified.
    Probe,
}

impl std::str::FromStr for Split {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = [
            ("train", Self::Train),
            ("training", Self::Train),
            ("gallery", Self::Gallery),
            ("probe", Self::Probe),
            ("query", Self::Probe),
        ];
        let found = names.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        found
            .map(|(_, split)| split)
            .ok_or_else(|| format!("the split is \"{text}\"; it must be train, gallery or probe"))
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Train => "train",
            Self::Gallery => "gallery",
            Self::Probe => "probe",
        })
    }
}

/// Where in its image a sample is. Coordinates are pixels of the image as a viewer shows it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Region {
    /// The box: x and y of its top left corner, then width and height.
    pub crop: Option<[f64; 4]>,
    /// A file of points, relative to the same folder as the image's path.
    pub landmarks: Option<PathBuf>,
}

/// One sample.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    /// The image, as its manifest or the caller wrote it. Ready vectors need none.
    pub path: Option<PathBuf>,
    /// Opaque text: `007` is not `7`.
    pub identity: Option<String>,
    /// The viewpoint.
    pub pose: Option<Pose>,
    /// The part that it plays.
    pub split: Option<Split>,
    /// Boxed, since most samples have none and there may be millions.
    pub region: Option<Box<Region>>,
    /// The manifest row that it came from.
    pub row: Option<u64>,
}

impl Record {
    /// Its box, if it has one.
    pub fn crop(&self) -> Option<[f64; 4]> {
        self.region.as_ref()?.crop
    }
}
