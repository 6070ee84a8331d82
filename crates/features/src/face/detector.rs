//! Finding the faces in a photo.

use crosspose_nn::{Progress, Request, Weights, WeightsFile, YUNET};

use super::detection::Face;
use super::yunet::Yunet;
use crate::error::Result;
use crate::image::Image;
use crate::resize::Filter;

const MIN_SCORE: f32 = 0.6;
const WORKING_SIDE: f64 = 640.0;

/// Finds faces and their five landmarks with YuNet. It works on the calling thread, and can be shared between threads.
pub struct Detector {
    network: Yunet,
}

impl Detector {
    /// Loads [`Weights::face_detector`], or else YuNet, which is downloaded on first use.
    pub fn load(weights: &Weights, progress: Progress<'_>) -> Result<Self> {
        match &weights.face_detector {
            Some(file) => Self::new(&WeightsFile::read(file)?),
            None => Self::new(&weights.read(Request::new(YUNET.sha256), progress)?),
        }
    }

    pub(crate) fn new(file: &WeightsFile) -> Result<Self> {
        Ok(Self { network: Yunet::load(file)? })
    }

    /// Every face, from left to right.
    pub fn detect(&self, image: &Image) -> Result<Vec<Face>> {
        let [width, height] = image.size();
        let shrink = (width.max(height) as f64 / WORKING_SIDE).max(1.0);
        let small = image.resized(image.size().map(|side| (side as f64 / shrink).ceil() as usize), Filter::Bilinear);
        let mut faces = self.network.detect(&small.as_rgb8(), 64, MIN_SCORE)?;
        for face in &mut faces {
            face.bounds = face.bounds.map(|value| value * shrink);
            face.landmarks = face.landmarks.map(|point| point.map(|value| value * shrink));
        }
        faces.sort_by(|a, b| a.bounds[0].total_cmp(&b.bounds[0]));
        Ok(faces)
    }

    /// The face that the box `[x, y, width, height]` picks or, given none, the image's dominant face. It is an error if
    /// there is none, or if none of several stands out.
    pub fn detect_one(&self, image: &Image, bounds: Option<[f64; 4]>) -> Result<Face> {
        let faces = self.detect(image)?;
        bounds.map_or_else(|| Face::dominant(&faces), |bounds| Face::in_box(&faces, bounds))
    }

    /// The faces with at least `min_score` in one pass over the image as it is, best first, as OpenCV's
    /// `FaceDetectorYN` finds them.
    pub fn detect_once(&self, image: &Image, min_score: f32) -> Result<Vec<Face>> {
        self.network.detect(&image.as_rgb8(), 0, min_score)
    }
}
