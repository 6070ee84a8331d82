//! From a face to a vector.

use crosspose_linalg::{axpy, squared_norm};
use crosspose_nn::{Onnx, Progress, Request, SFACE, Weights, WeightsFile};
use image::{DynamicImage, imageops};

use super::aligner::{ARCFACE_SIDE, Aligner};
use super::detection::Face;
use crate::error::Result;
use crate::image::Image;
use crate::onnx::{OnnxFeatures, OnnxOptions};

/// A face that is turned further than this many degrees is also embedded in mirror image.
const MIRROR_YAW: f64 = 30.0;

/// Turns a face into a vector of unit length, with an ArcFace-style network. It works on the calling thread, and can be
/// shared between threads.
pub struct Embedder {
    network: OnnxFeatures,
}

impl Embedder {
    /// Loads [`Weights::face_network`], or else SFace, which is downloaded on first use.
    ///
    /// A network that starts by scaling its input is fed RGB from 0 to 255, as SFace is. Any other is fed from -1 to 1,
    /// as InsightFace's are.
    pub fn load(weights: &Weights, progress: Progress<'_>) -> Result<Self> {
        match &weights.face_network {
            Some(file) => Self::new(&WeightsFile::read(file)?),
            None => Self::new(&weights.read(Request::new(SFACE.sha256), progress)?),
        }
    }

    pub(crate) fn new(file: &WeightsFile) -> Result<Self> {
        let scaling = |network: &Onnx| {
            let takes_bytes = network.input().is_scaled_inside || file.sha256() == SFACE.sha256;
            let [mean, deviation] = if takes_bytes { [0.0, 1.0 / 255.0] } else { [0.5, 0.5] };
            OnnxOptions { size: None, mean: [mean; 3], deviation: [deviation; 3], bgr: false, output: None }
        };
        Ok(Self { network: OnnxFeatures::load(file, None, ARCFACE_SIDE, scaling)? })
    }

    /// The number of values in an embedding.
    pub fn width(&self) -> usize {
        self.network.width()
    }

    /// The aligner for this network's size of input.
    pub fn aligner(&self) -> Aligner {
        Aligner::new(self.network.size())
    }

    /// The embedding of a face in an image. A face that is turned away is averaged with its mirror image.
    pub fn embed(&self, image: &Image, face: &Face) -> Result<Vec<f32>> {
        let aligned = self.aligner().align(image, &face.landmarks)?;
        let mut embedding = self.embed_aligned(&aligned)?;
        if face.yaw().abs() > MIRROR_YAW {
            let mirrored = DynamicImage::from(imageops::flip_horizontal(&*aligned.as_rgb8()));
            axpy(&mut embedding, 1.0, &self.embed_aligned(&mirrored.into())?);
        }
        Ok(unit_length(embedding))
    }

    /// The embedding of a crop that is aligned already, by one pass of the network.
    pub fn embed_aligned(&self, aligned: &Image) -> Result<Vec<f32>> {
        self.network.embed(aligned).map(unit_length)
    }
}

fn unit_length(mut values: Vec<f32>) -> Vec<f32> {
    let length = squared_norm(&values).sqrt().max(f32::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value /= length);
    values
}
