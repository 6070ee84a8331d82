//! What to compute from an image, in a form that a model file can hold.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::{Point, align, weights};

/// `model.safetensors` of facebook/dinov2-small.
pub(crate) const DINOV2_SHA256: &str = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1";
pub(crate) const IMAGENET_MEAN: [f32; 3] = [0.485, 0.456, 0.406];
pub(crate) const IMAGENET_DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
const MAX_SIDE: usize = 1024;
const NAMES: [&str; 7] = ["pixels", "color", "sift", "depth", "fcprf", "dinov2", "onnx:"];

/// Which of DINOv2's tokens are kept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The class token: 384 values.
    #[default]
    Class,
    /// The class token and the mean patch token: 768 values.
    Mean,
    /// Those two, then the patch tokens' means in four horizontal stripes after blocks 4, 8 and 12: 5,376 values. A
    /// turn leaves things in their stripe.
    Stripes,
}

impl FromStr for Pooling {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "class" => Ok(Self::Class),
            "mean" => Ok(Self::Mean),
            "stripes" => Ok(Self::Stripes),
            _ => Err("the pooling is \"class\", \"mean\" or \"stripes\"".into()),
        }
    }
}

/// How to feed an ONNX network.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// The input's width and height. By default what the network declares, else 224.
    pub size: Option<[usize; 2]>,
    /// Taken from each channel, whose values run from 0 to 1. By default ImageNet's.
    pub mean: [f32; 3],
    /// What each channel is then divided by. By default ImageNet's.
    pub deviation: [f32; 3],
    /// Feed blue first. `mean` and `deviation` are in the order fed.
    pub bgr: bool,
    /// The output to take. By default the first.
    pub output: Option<String>,
}

impl Default for Network {
    fn default() -> Self {
        Self { size: None, mean: IMAGENET_MEAN, deviation: IMAGENET_DEVIATION, bgr: false, output: None }
    }
}

/// One kind of feature.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Grey values from 0 to 1.
    Pixels {
        /// The square that the picture is stretched to.
        side: usize,
    },
    /// Red, green and blue planes, from 0 to 1.
    Color {
        /// The square that the picture is stretched to.
        side: usize,
    },
    /// SIFT descriptors.
    Sift {
        /// How many landmarks each sample has; none for a 5 x 5 grid.
        landmarks: Option<usize>,
        /// OpenCV's keypoint size on the picture as it is. By default the picture is brought to a standard scale.
        size: Option<f32>,
        /// Use RootSIFT.
        root: bool,
    },
    /// A standardised depth map with its holes filled.
    Depth {
        /// The square that the map is stretched to.
        side: usize,
    },
    /// Pooled raw patches.
    Fcprf,
    /// Tokens of facebook/dinov2-small.
    Dinov2 {
        /// Of the weights.
        sha256: String,
        /// The tokens kept.
        pooling: Pooling,
    },
    /// An output of the user's own network.
    Onnx {
        /// Where the network was at training.
        file: PathBuf,
        /// Of that file.
        sha256: String,
        /// How it is fed.
        network: Network,
    },
}

/// Choices that refine a [`Recipe`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RecipeOptions {
    /// For `pixels`, `color` and `depth`. By default 32.
    pub side: Option<usize>,
    /// For `sift`: OpenCV's keypoint size.
    pub sift_size: Option<f32>,
    /// For `sift`.
    pub root_sift: bool,
    /// For `dinov2`. By default the class token.
    pub pooling: Option<Pooling>,
    /// For `onnx`.
    pub network: Network,
    /// Crop each picture by its landmarks, turned and scaled to the training samples' mean shape.
    pub align: bool,
    /// Normalise the illumination for `pixels`, `color`, `sift` and `fcprf`.
    pub illumination: bool,
}

/// Features to compute and join, and what is done to the picture first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// In the order that their values are joined.
    pub parts: Vec<Part>,
    /// The mean shape that pictures are aligned to, if they are.
    pub alignment: Option<Vec<Point>>,
    /// Whether the illumination is normalised.
    pub illumination: bool,
}

impl Recipe {
    /// Whether these features would use landmarks, given some.
    pub fn wants_landmarks(names: &str, options: &RecipeOptions) -> bool {
        options.align || Self::includes(names, "sift")
    }

    /// Whether `names` has a part of this kind, such as `dinov2` or `onnx`, whatever any file in it is called.
    pub fn includes(names: &str, kind: &str) -> bool {
        split_names(names).iter().any(|name| name.split(':').next().is_some_and(|own| own.eq_ignore_ascii_case(kind)))
    }

    /// From names such as `pixels`, `onnx:face.onnx` or `dinov2+color`. `shapes` are the training samples'
    /// landmarks, if they have any.
    pub fn new(names: &str, options: &RecipeOptions, shapes: &[Vec<Point>]) -> Result<Self> {
        options.check()?;
        // An odd file must not set the count for all the others.
        let mut counts: Vec<usize> = shapes.iter().map(Vec::len).collect();
        counts.sort_unstable();
        let landmarks = counts.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map(|same| same[0]);
        let side = options.side.unwrap_or(32);
        let part = |name: &String| match name.to_ascii_lowercase().as_str() {
            "pixels" => Ok(Part::Pixels { side }),
            "color" | "colour" => Ok(Part::Color { side }),
            "sift" => Ok(Part::Sift { landmarks, size: options.sift_size, root: options.root_sift }),
            "depth" => Ok(Part::Depth { side }),
            "fcprf" => Ok(Part::Fcprf),
            "dinov2" => Ok(Part::Dinov2 { sha256: DINOV2_SHA256.into(), pooling: options.pooling.unwrap_or_default() }),
            lower if lower.starts_with("onnx:") => {
                let file = Path::new(&name["onnx:".len()..]);
                let file = file.canonicalize().map_err(|error| Error::file(file, error))?;
                Ok(Part::Onnx {
                    sha256: weights::sha256(&weights::read(&file)?),
                    file,
                    network: options.network.clone(),
                })
            }
            _ => Err(Error::Recipe(format!(
                "there are no features called \"{name}\"; choose from {}FILE",
                NAMES.join(", ")
            ))),
        };
        let parts: Vec<Part> = split_names(names).iter().map(part).collect::<Result<_>>()?;
        options.require_use(&parts)?;
        let unmarked = || Error::Recipe("aligning needs landmarks; add a \"landmarks\" column to the manifest".into());
        let alignment =
            options.align.then(|| align::mean_shape(shapes, landmarks.ok_or_else(unmarked)?)).transpose()?;
        Ok(Self { parts, alignment, illumination: options.illumination })
    }

    /// The number of landmarks that every sample must have, if the recipe uses them.
    pub fn landmark_count(&self) -> Option<usize> {
        let of_sift = |part: &Part| if let Part::Sift { landmarks, .. } = part { *landmarks } else { None };
        self.alignment.as_ref().map(Vec::len).or_else(|| self.parts.iter().find_map(of_sift))
    }
}

/// Splits at each `+`, except one inside a file's name.
fn split_names(names: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for piece in names.split('+') {
        let lower = piece.trim().to_ascii_lowercase();
        let is_name = NAMES.contains(&lower.as_str()) || lower == "colour" || lower.starts_with("onnx:");
        match parts.last_mut() {
            Some(last) if last.contains(':') && !is_name => *last = format!("{last}+{piece}"),
            _ => parts.push(piece.trim().to_owned()),
        }
    }
    parts
}

impl RecipeOptions {
    /// Refuses an option that none of `parts` would read.
    fn require_use(&self, parts: &[Part]) -> Result<()> {
        let uses: [(&str, bool, &[&str]); 5] = [
            ("--image-size", self.side.is_some(), &["pixels", "color", "depth"]),
            ("a SIFT option", self.root_sift || self.sift_size.is_some(), &["sift"]),
            ("--pooling", self.pooling.is_some(), &["dinov2"]),
            ("an ONNX option", self.network != Network::default(), &["onnx"]),
            ("--illumination", self.illumination, &["pixels", "color", "sift", "fcprf"]),
        ];
        let is_read =
            |kinds: &[&str]| parts.iter().any(|part| kinds.iter().any(|kind| part.to_string().starts_with(kind)));
        match uses.into_iter().find(|(_, given, kinds)| *given && !is_read(kinds)) {
            Some((option, _, kinds)) => {
                Err(Error::Recipe(format!("{option} has no effect without the features {}", kinds.join(" or "))))
            }
            None => Ok(()),
        }
    }

    fn check(&self) -> Result<()> {
        let Network { size, mean, deviation, .. } = &self.network;
        let problem = if !self.side.iter().chain(size.iter().flatten()).all(|side| (1..=MAX_SIDE).contains(side)) {
            format!("an image size must be from 1 to {MAX_SIDE} pixels")
        } else if self.sift_size.is_some_and(|size| !(1.0..=MAX_SIDE as f32).contains(&size)) {
            format!("the SIFT size must be from 1 to {MAX_SIDE} pixels")
        } else if !mean.iter().all(|mean| mean.is_finite()) || !deviation.iter().all(|d| d.is_normal() && *d > 0.0) {
            "a network's mean must be finite, and its deviation above 0".into()
        } else {
            return Ok(());
        };
        Err(Error::Recipe(problem))
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Pixels { .. } => "pixels",
            Self::Color { .. } => "color",
            Self::Sift { .. } => "sift",
            Self::Depth { .. } => "depth",
            Self::Fcprf => "fcprf",
            Self::Dinov2 { .. } => "dinov2",
            Self::Onnx { file, .. } => return write!(f, "onnx:{}", file.display()),
        })
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts.iter().map(Part::to_string).collect::<Vec<_>>().join("+"))
    }
}
