//! The user's choices about features.

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::dinov2::{IMAGENET_DEVIATION, IMAGENET_MEAN, Pooling};
use crate::error::{Error, Result};
use crate::onnx::OnnxOptions;
use crate::part::Part;

/// Choices that refine a [`Recipe`](crate::Recipe). When they are deserialised, any may be missing, and one number may
/// stand for a whole array.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RecipeOptions {
    /// Find the face in each image, and compute the features on it. The features "face" imply this.
    pub faces: bool,
    /// The side of the square that the features pixels, color and depth stretch an image to. By default 32.
    pub image_size: Option<usize>,
    /// Crop each image by its landmarks, turned and scaled to the mean shape.
    pub align: bool,
    /// Normalise the illumination for the features pixels, color, sift and fcprf.
    pub illumination: bool,
    /// Take the roots of SIFT descriptors (RootSIFT).
    pub root_sift: bool,
    /// OpenCV's keypoint size for SIFT, on the image as it is. By default the image is brought to a standard scale.
    pub sift_size: Option<f32>,
    /// The tokens of DINOv2 to keep. By default the class token.
    pub pooling: Option<Pooling>,
    /// The width and height of an ONNX network's input. By default what it declares, else 224.
    #[serde(deserialize_with = "one_or_all")]
    pub onnx_size: Option<[usize; 2]>,
    /// The mean to subtract from each channel of an ONNX network's input, from 0 to 1. By default ImageNet's.
    #[serde(deserialize_with = "one_or_all")]
    pub onnx_mean: Option<[f32; 3]>,
    /// The standard deviation that each channel of an ONNX network's input is divided by. By default ImageNet's.
    #[serde(deserialize_with = "one_or_all")]
    pub onnx_std: Option<[f32; 3]>,
    /// Feed an ONNX network blue first. The mean and the deviation are in the order fed.
    pub onnx_bgr: bool,
    /// The output to take from an ONNX network. By default the first.
    pub onnx_output: Option<String>,
}

impl RecipeOptions {
    pub(crate) fn onnx(&self) -> OnnxOptions {
        OnnxOptions {
            size: self.onnx_size,
            mean: self.onnx_mean.unwrap_or(IMAGENET_MEAN),
            deviation: self.onnx_std.unwrap_or(IMAGENET_DEVIATION),
            bgr: self.onnx_bgr,
            output: self.onnx_output.clone(),
        }
    }

    /// Refuses a value that is out of its range.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        const SIDES: &str = "from 1 to 1024 pixels";
        let is_side = |value: f64| (1.0..=1024.0).contains(&value);
        let is_positive = |value: f64| (value as f32).is_normal() && value > 0.0;
        check("image_size", self.image_size.map(|side| side as f64), SIDES, is_side)?;
        check("sift_size", self.sift_size, SIDES, is_side)?;
        check("onnx_size", self.onnx_size.into_iter().flatten().map(|side| side as f64), SIDES, is_side)?;
        check("onnx_mean", self.onnx_mean.into_iter().flatten(), "finite", f64::is_finite)?;
        check("onnx_std", self.onnx_std.into_iter().flatten(), "above 0", is_positive)
    }

    /// Refuses an option that none of `parts` would read.
    pub(crate) fn check_use(&self, parts: &[Part]) -> Result<()> {
        let readers: [(&str, bool, &[&str]); 10] = [
            ("image_size", self.image_size.is_some(), &["pixels", "color", "depth"]),
            ("illumination", self.illumination, &["pixels", "color", "sift", "fcprf"]),
            ("root_sift", self.root_sift, &["sift"]),
            ("sift_size", self.sift_size.is_some(), &["sift"]),
            ("pooling", self.pooling.is_some(), &["dinov2"]),
            ("onnx_size", self.onnx_size.is_some(), &["onnx"]),
            ("onnx_mean", self.onnx_mean.is_some(), &["onnx"]),
            ("onnx_std", self.onnx_std.is_some(), &["onnx"]),
            ("onnx_bgr", self.onnx_bgr, &["onnx"]),
            ("onnx_output", self.onnx_output.is_some(), &["onnx"]),
        ];
        for (option, is_given, features) in readers {
            if is_given && !parts.iter().any(|part| features.contains(&part.kind())) {
                return Err(Error::UnusedOption { option, features });
            }
        }
        Ok(())
    }
}

fn check(
    option: &'static str,
    values: impl IntoIterator<Item = impl Into<f64>>,
    range: &'static str,
    is_valid: impl Fn(f64) -> bool,
) -> Result<()> {
    match values.into_iter().map(Into::into).find(|&value| !is_valid(value)) {
        Some(value) => Err(Error::OutOfRange { option, range, value }),
        None => Ok(()),
    }
}

/// Reads `N` numbers, or one that stands for all of them.
fn one_or_all<'de, D, T, const N: usize>(deserializer: D) -> std::result::Result<Option<[T; N]>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Copy,
{
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number or a list of numbers")]
    enum Given<T> {
        One(T),
        List(Vec<T>),
    }
    let values = match Option::deserialize(deserializer)? {
        None => return Ok(None),
        Some(Given::One(value)) => vec![value],
        Some(Given::List(values)) => values,
    };
    match values[..] {
        [value] => Ok(Some([value; N])),
        _ if values.len() == N => Ok(Some(std::array::from_fn(|index| values[index]))),
        _ => Err(D::Error::custom(format!("expected 1 or {N} numbers, not {}", values.len()))),
    }
}
