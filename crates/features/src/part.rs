//! The kinds of feature.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::dinov2::Pooling;
use crate::onnx::OnnxOptions;

/// One kind of feature.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Grey values from 0 to 1.
    Pixels {
        /// The side of the square that the image is stretched to.
        side: usize,
    },
    /// Red, green and blue planes, from 0 to 1.
    Color {
        /// The side of the square that the image is stretched to.
        side: usize,
    },
    /// SIFT descriptors.
    Sift {
        /// How many landmarks each sample has; none for a 5 x 5 grid.
        landmarks: Option<usize>,
        /// OpenCV's keypoint size on the image as it is. By default the image is brought to a standard scale.
        size: Option<f32>,
        /// Whether the descriptors are RootSIFT.
        root: bool,
    },
    /// A standardised depth map with its holes filled.
    Depth {
        /// The side of the square that the map is stretched to.
        side: usize,
    },
    /// Pooled raw patches.
    Fcprf,
    /// Tokens of facebook/dinov2-small.
    Dinov2 {
        /// The checksum of the weights.
        sha256: String,
        /// The tokens that are kept.
        pooling: Pooling,
    },
    /// An output of the user's own network.
    Onnx {
        /// Where the network was when it was chosen.
        file: PathBuf,
        /// The checksum of that file.
        sha256: String,
        /// How it is fed.
        #[serde(rename = "network")]
        options: OnnxOptions,
    },
    /// A face network's embedding of the aligned face, of unit length.
    Face {
        /// Where the network was when it was chosen, unless it is the hub's.
        file: Option<PathBuf>,
        /// The checksum of the network.
        sha256: String,
    },
}

impl Part {
    /// The name of its kind, such as `dinov2` or `onnx`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Pixels { .. } => "pixels",
            Self::Color { .. } => "color",
            Self::Sift { .. } => "sift",
            Self::Depth { .. } => "depth",
            Self::Fcprf => "fcprf",
            Self::Dinov2 { .. } => "dinov2",
            Self::Onnx { .. } => "onnx",
            Self::Face { .. } => "face",
        }
    }

    /// What decides its values, as text that must never change, since galleries store a hash of it.
    pub(crate) fn fingerprint(&self) -> String {
        let settings = match self {
            Self::Pixels { side } | Self::Color { side } | Self::Depth { side } => side.to_string(),
            Self::Sift { landmarks, size, root } => format!("{};{};{root}", listed(landmarks), listed(size)),
            Self::Fcprf => String::new(),
            Self::Dinov2 { sha256, pooling } => format!("{sha256};{}", pooling.name()),
            Self::Onnx { sha256, options: OnnxOptions { size, mean, deviation, bgr, output }, .. } => {
                let size = listed(size.iter().flatten());
                format!("{sha256};{size};{};{};{bgr};{}", listed(mean), listed(deviation), listed(output))
            }
            Self::Face { sha256, .. } => sha256.clone(),
        };
        format!("{}({settings})", self.kind())
    }
}

/// The values with commas between them.
pub(crate) fn listed(values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(",")
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Onnx { file, .. } => write!(f, "onnx:{}", file.display()),
            _ => f.write_str(self.kind()),
        }
    }
}
