//! What to compute from an image, in a form that a model file can hold.

use std::fmt;
use std::path::{Path, PathBuf};

use crosspose_nn::{DINOV2_SMALL, Published, SFACE, Weights, WeightsFile, YUNET};
use serde::{Deserialize, Serialize};

use crate::align::mean_shape;
use crate::error::{Error, Result};
use crate::face::ARCFACE_LANDMARKS;
use crate::geometry::Point;
use crate::options::RecipeOptions;
use crate::part::{Part, listed};

const NAMES: [&str; 8] = ["pixels", "color", "sift", "depth", "fcprf", "dinov2", "face", "onnx:FILE"];
const DEFAULT_SIDE: usize = 32;

/// Features to compute and join, and what is done to the image first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The kinds of feature, in the order that their values are joined.
    pub parts: Vec<Part>,
    /// The mean shape that images are aligned to, if they are.
    pub alignment: Option<Vec<Point>>,
    /// Whether the illumination is normalised.
    pub illumination: bool,
    /// The face detector, if the subjects are faces that it finds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detector: Option<DetectorWeights>,
}

/// The weights of a recipe's face detector.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct DetectorWeights {
    /// Where the network was when it was chosen, unless it is the hub's.
    pub file: Option<PathBuf>,
    /// The checksum of the network.
    pub sha256: String,
}

impl Recipe {
    /// A recipe from names such as `pixels`, `onnx:net.onnx` or `face+dinov2`. `shapes` are the training samples'
    /// landmarks, if they have any; a face detector supplies its own. `weights` may name the face networks.
    pub fn new(names: &str, options: &RecipeOptions, shapes: &[Vec<Point>], weights: Option<&Weights>) -> Result<Self> {
        options.check_ranges()?;
        let finds_faces = Self::finds_faces(names, options);
        let shapes = if finds_faces { &[ARCFACE_LANDMARKS.to_vec()] } else { shapes };
        let landmarks = commonest_length(shapes);
        let parts = split_names(names).into_iter().map(|name| parse_part(&name, options, landmarks, weights));
        let parts: Vec<Part> = parts.collect::<Result<_>>()?;
        options.check_use(&parts)?;
        let mut recipe = Self { parts, alignment: None, illumination: options.illumination, detector: None };
        if options.align {
            recipe.alignment = Some(mean_shape(shapes, landmarks.ok_or(Error::NoLandmarks)?)?);
        }
        if finds_faces {
            let (file, sha256) = identify(weights.and_then(|weights| weights.face_detector.as_deref()), YUNET)?;
            recipe.detector = Some(DetectorWeights { file, sha256 });
        }
        Ok(recipe)
    }

    /// Whether the recipe of these names and options would have a face detector.
    pub fn finds_faces(names: &str, options: &RecipeOptions) -> bool {
        options.faces || Self::includes(names, "face")
    }

    /// Whether the recipe of these names and options would use the samples' own landmarks, given some.
    pub fn wants_landmarks(names: &str, options: &RecipeOptions) -> bool {
        !Self::finds_faces(names, options) && (options.align || Self::includes(names, "sift"))
    }

    /// Whether `names` has a part of this kind, such as `dinov2` or `onnx`, whatever any file in it is called.
    pub fn includes(names: &str, kind: &str) -> bool {
        split_names(names).iter().any(|name| name.split(':').next().is_some_and(|own| own.eq_ignore_ascii_case(kind)))
    }

    /// Whether a sample may bring `count` landmarks. For alignment alone they may be of another scheme, as Multi-PIE has
    /// 39 for a profile and 68 for other views. A count near the recipe's own more likely comes from a damaged file.
    pub(crate) fn takes_landmarks(&self, count: usize) -> bool {
        let Some(own) = self.landmark_count() else { return true };
        let needs_each = self.parts.iter().any(|part| matches!(part, Part::Sift { landmarks: Some(_), .. }));
        let is_other_scheme = count >= 5 && 3 * count.min(own) <= 2 * count.max(own);
        count == own || (is_other_scheme && !needs_each)
    }

    /// The number of landmarks that samples bring. There is none if the recipe uses no landmarks, or if its
    /// detector finds them.
    pub fn landmark_count(&self) -> Option<usize> {
        let of_sift = |part: &Part| if let Part::Sift { landmarks, .. } = part { *landmarks } else { None };
        match (&self.detector, &self.alignment) {
            (Some(_), _) => None,
            (None, Some(shape)) => Some(shape.len()),
            (None, None) => self.parts.iter().find_map(of_sift),
        }
    }

    /// Everything that decides the features, and no path. Two recipes with the same bytes give the same values, and a
    /// recipe's bytes are the same in every version.
    pub fn fingerprint_bytes(&self) -> Vec<u8> {
        let mut lines: Vec<String> = self.parts.iter().map(Part::fingerprint).collect();
        if let Some(shape) = &self.alignment {
            lines.push(format!("alignment({})", listed(shape.as_flattened())));
        }
        if self.illumination {
            lines.push("illumination".into());
        }
        if let Some(detector) = &self.detector {
            lines.push(format!("detector({})", detector.sha256));
        }
        lines.join("\n").into_bytes()
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.parts.iter().map(Part::to_string).collect::<Vec<_>>().join("+"))
    }
}

/// The number of points that most shapes have, so that one odd file does not set it for all the others.
fn commonest_length(shapes: &[Vec<Point>]) -> Option<usize> {
    let mut lengths: Vec<usize> = shapes.iter().map(Vec::len).collect();
    lengths.sort_unstable();
    lengths.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map(|same| same[0])
}

fn parse_part(
    name: &str,
    options: &RecipeOptions,
    landmarks: Option<usize>,
    weights: Option<&Weights>,
) -> Result<Part> {
    let side = options.image_size.unwrap_or(DEFAULT_SIDE);
    Ok(match name.to_ascii_lowercase().as_str() {
        "pixels" => Part::Pixels { side },
        "color" | "colour" => Part::Color { side },
        "sift" => Part::Sift { landmarks, size: options.sift_size, root: options.root_sift },
        "depth" => Part::Depth { side },
        "fcprf" => Part::Fcprf,
        "dinov2" => Part::Dinov2 { sha256: DINOV2_SMALL.sha256.into(), pooling: options.pooling.unwrap_or_default() },
        "face" => {
            let (file, sha256) = identify(weights.and_then(|weights| weights.face_network.as_deref()), SFACE)?;
            Part::Face { file, sha256 }
        }
        lower if lower.starts_with("onnx:") => {
            let file = WeightsFile::read(&name["onnx:".len()..])?;
            Part::Onnx { file: file.path().into(), sha256: file.sha256().into(), options: options.onnx() }
        }
        _ => return Err(Error::UnknownFeatures { name: name.into(), choices: &NAMES }),
    })
}

/// The path and checksum of a named network, or else the checksum of the default one.
fn identify(named: Option<&Path>, default: Published) -> Result<(Option<PathBuf>, String)> {
    let Some(named) = named else { return Ok((None, default.sha256.into())) };
    let file = WeightsFile::read(named)?;
    Ok((Some(file.path().into()), file.sha256().into()))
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
