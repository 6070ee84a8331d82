//! Why features cannot be computed.

use std::path::{Path, PathBuf};

/// Why features cannot be computed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An image file cannot be read.
    #[error("{}: {source}", file.display())]
    Read {
        /// The file.
        file: PathBuf,
        /// The system's error.
        source: std::io::Error,
    },
    /// Bytes are not an image that can be used.
    #[error("{}{source}", file.as_ref().map_or_default(|file| format!("{}: ", file.display())))]
    Decode {
        /// The file that they came from, if any.
        file: Option<PathBuf>,
        /// The cause.
        source: DecodeError,
    },
    /// A box does not overlap its image.
    #[error(
        "the box at {}, {} of {} x {} lies outside the image, which is {} x {} when upright",
        bounds[0], bounds[1], bounds[2], bounds[3], size[0], size[1]
    )]
    BoxOutside {
        /// The box, as `[x, y, width, height]`.
        bounds: [f64; 4],
        /// The image's width and height.
        size: [usize; 2],
    },
    /// The landmarks' centre is not in the image.
    #[error("the landmarks lie outside the image, which is {} x {} when upright", size[0], size[1])]
    LandmarksOutside {
        /// The image's width and height.
        size: [usize; 2],
    },
    /// The landmarks coincide, or are not numbers of pixels.
    #[error("landmarks are in pixels, and there must be at least two that lie apart")]
    DegenerateLandmarks,
    /// A sample has another number of landmarks than the recipe.
    #[error(
        "these features need {needed} landmarks, but this sample has {found}; name a file of them in the manifest's \
         \"landmarks\" column"
    )]
    LandmarkCount {
        /// The recipe's number.
        needed: usize,
        /// The sample's number.
        found: usize,
    },
    /// Alignment was asked for, and no training sample has landmarks.
    #[error("aligning needs landmarks; add a \"landmarks\" column to the manifest, or find them with `faces`")]
    NoLandmarks,
    /// Depth features were given a colour image.
    #[error("depth features need a one-channel depth map, but this image is in colour")]
    DepthInColour,
    /// One face was needed, and none was found.
    #[error("no face was found")]
    NoFace,
    /// One face was needed, and none of several stands out.
    #[error("{count} faces were found, and none stands out; crop the image, or pick one with a box in a manifest")]
    SeveralFaces {
        /// The number of faces found.
        count: usize,
    },
    /// A box was to pick a face, and holds none.
    #[error("no face was found in the box at {}, {} of {} x {}", bounds[0], bounds[1], bounds[2], bounds[3])]
    NoFaceInBox {
        /// The box, as `[x, y, width, height]`.
        bounds: [f64; 4],
    },
    /// No features have this name.
    #[error("there are no features called \"{name}\"; choose from {}", choices.join(", "))]
    UnknownFeatures {
        /// The name that was given.
        name: String,
        /// The names that there are.
        choices: &'static [&'static str],
    },
    /// An option was given that none of the chosen features reads.
    #[error("`{option}` has no effect without the features {}", features.join(" or "))]
    UnusedOption {
        /// The option's name.
        option: &'static str,
        /// The features that read it.
        features: &'static [&'static str],
    },
    /// An option's value is out of its range.
    #[error("`{option}` must be {range}, not {value}")]
    OutOfRange {
        /// The option's name.
        option: &'static str,
        /// The values that it may have.
        range: &'static str,
        /// The value that it has.
        value: f64,
    },
    /// A network cannot be found or run, or its download was cancelled.
    #[error(transparent)]
    Network(#[from] crosspose_nn::Error),
}

/// Why bytes are not an image that can be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// They are in none of the formats.
    #[error("this is not an AVIF, BMP, GIF, HEIC, JPEG, JPEG 2000, PNG, PNM, TGA, TIFF or WebP image")]
    UnknownFormat,
    /// They are a video.
    #[error("this is a video; save its frames as images, and give those")]
    Video,
    /// They are HEIC or AVIF, and the system has no libheif.
    #[error(
        "HEIC and AVIF need libheif; install it (apt install libheif1, brew install libheif), or convert it to JPEG"
    )]
    NoLibheif,
    /// They use this part of their format, which is not implemented.
    #[error("{0}; convert it to PNG, of 16 bits for a depth map")]
    Unsupported(String),
    /// Their end is missing.
    #[error("the image is cut short; copy it again")]
    Truncated,
    /// The width or the height is 0.
    #[error("the image has no pixels")]
    Empty,
    /// The header claims too many pixels.
    #[error("the image claims a size above the limit of {pixels} pixels, or of {side} along a side")]
    TooLarge {
        /// The most pixels that an image may have.
        pixels: u64,
        /// The most pixels along either side.
        side: u32,
    },
    /// Decoding would take more memory than the limit, or than the process can have.
    #[error(
        "decoding the image needs {} MB, above the limit of {} MB or what the process can have; shrink it",
        needed / 1_000_000, limit / 1_000_000
    )]
    OutOfMemory {
        /// The bytes that it would take.
        needed: usize,
        /// The most bytes that one image may take.
        limit: usize,
    },
    /// They are damaged in this way.
    #[error("the image is broken ({0})")]
    Broken(String),
}

/// The result of computing features.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The image file that the message names, if it names one.
    pub fn image_file(&self) -> Option<&Path> {
        match self {
            Self::Read { file, .. } => Some(file),
            Self::Decode { file, .. } => file.as_deref(),
            _ => None,
        }
    }
}
