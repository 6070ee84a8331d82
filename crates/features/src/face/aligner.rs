//! The crop that ArcFace-style networks take.

use image::DynamicImage;

use crate::align::checked_spread;
use crate::error::{Error, Result};
use crate::geometry::{Point, Similarity};
use crate::image::Image;
use crate::warp::warp;

/// The side of ArcFace's crop in pixels.
pub(super) const ARCFACE_SIDE: usize = 112;
/// Where ArcFace's crop has the eyes, the tip of the nose and the corners of the mouth.
pub(crate) const ARCFACE_LANDMARKS: [Point; 5] =
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]];

/// Cuts a face out, turned and scaled so that its five landmarks lie as near as they can to ArcFace's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Aligner {
    size: [usize; 2],
}

impl Default for Aligner {
    /// The aligner for ArcFace's crop of 112 x 112 pixels.
    fn default() -> Self {
        Self { size: [ARCFACE_SIDE; 2] }
    }
}

impl Aligner {
    /// An aligner for crops of `[width, height]`. The height sets the scale, and the face is centred across the width.
    pub(super) fn new(size: [usize; 2]) -> Self {
        Self { size }
    }

    /// The crop for landmarks in the order of [`Face::landmarks`](crate::Face::landmarks). Outside the image it is
    /// black.
    pub fn align(&self, image: &Image, landmarks: &[Point; 5]) -> Result<Image> {
        self.align_to(image, landmarks, ARCFACE_LANDMARKS)
    }

    /// The crop that puts the landmarks at `template`, which is given for ArcFace's size.
    pub(super) fn align_to(&self, image: &Image, landmarks: &[Point; 5], template: [Point; 5]) -> Result<Image> {
        checked_spread(landmarks)?;
        let [width, height] = self.size.map(|side| side as f64);
        let zoom = height / ARCFACE_SIDE as f64;
        let template = template.map(|[x, y]| [zoom * x + (width - height) / 2.0, zoom * y]);
        let to_image = Similarity::fit(landmarks, &template).inverse();
        if !to_image.scale().is_normal() {
            return Err(Error::DegenerateLandmarks);
        }
        Ok(DynamicImage::from(warp(image, to_image, self.size)).into())
    }
}
