//! From a face to a vector.

use crosspose_linalg::{axpy, squared_norm};
use crosspose_nn::{Onnx, Progress, Request, SFACE, Weights, WeightsFile};
use image::{DynamicImage, imageops};
use rayon::prelude::*;

use super::aligner::{ARCFACE_LANDMARKS, ARCFACE_SIDE, Aligner};
use super::detection::Face;
use crate::error::Result;
use crate::geometry::{Point, Similarity, centroid};
use crate::image::Image;
use crate::onnx::{OnnxFeatures, OnnxOptions};

/// A network with a longer output than this was made for another task.
const MAX_WIDTH: usize = 4096;
/// A face of this many pixels across is also embedded in mirror image. A photo holds few of them for its size, and they
/// are the ones that people enrol.
const PORTRAIT_SIDE: f64 = 96.0;
/// The views of a profile, as a zoom, a roll in degrees and a rise in pixels of ArcFace's crop. Its landmarks lie close
/// together, so the least-squares fit leaves the face small and low, and tells little of its roll.
const PROFILE_VIEWS: [[f64; 3]; 8] = [
    [1.1, 0.0, 0.0],
    [1.0, 0.0, 4.0],
    [1.1, 8.0, 0.0],
    [1.0, -8.0, 4.0],
    [1.0, 8.0, 4.0],
    [1.1, -8.0, 0.0],
    [1.0, 0.0, 4.0],
    [1.1, 0.0, 0.0],
];
/// A profile that is turned by no more than this many degrees gets only the first two views.
const HALF_PROFILE_YAW: f64 = 45.0;

/// Turns a face into a vector of unit length, with an ArcFace-style network. It can be shared between threads.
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
        let network = OnnxFeatures::load(file, None, ARCFACE_SIDE, scaling)?;
        if network.width() > MAX_WIDTH {
            let problem = format!("this is no face embedder: it gives {} values for a face", network.width());
            return Err(network.unfit(problem));
        }
        Ok(Self { network })
    }

    /// The number of values in an embedding.
    pub fn width(&self) -> usize {
        self.network.width()
    }

    /// The aligner for this network's size of input.
    pub fn aligner(&self) -> Aligner {
        Aligner::new(self.network.size())
    }

    /// The embedding of a face in an image. For a profile or a large face, it is the mean over a few views, half of
    /// them in mirror image.
    pub fn embed(&self, image: &Image, face: &Face) -> Result<Vec<f32>> {
        let embed_view = |(index, template)| {
            let mut view = self.aligner().align_to(image, &face.landmarks, template)?;
            if index % 2 == 1 {
                view = DynamicImage::from(imageops::flip_horizontal(&*view.as_rgb8())).into();
            }
            self.embed_aligned(&view)
        };
        let embeddings: Vec<_> = templates(face).into_par_iter().enumerate().map(embed_view).collect::<Result<_>>()?;
        let mut sum = vec![0.0; self.width()];
        embeddings.iter().for_each(|embedding| axpy(&mut sum, 1.0, embedding));
        Ok(unit_length(sum))
    }

    /// The embedding of a crop that is aligned already, by one pass of the network.
    pub fn embed_aligned(&self, aligned: &Image) -> Result<Vec<f32>> {
        self.network.embed(aligned).map(unit_length)
    }
}

/// Where each view of a face puts its landmarks. Every second view is then mirrored.
fn templates(face: &Face) -> Vec<[Point; 5]> {
    if !face.is_profile() {
        return vec![ARCFACE_LANDMARKS; if face.side() < PORTRAIT_SIDE { 1 } else { 2 }];
    }
    let middle = centroid(&ARCFACE_LANDMARKS);
    let template = |&[zoom, roll, rise]: &[f64; 3]| {
        let (sin, cos) = (roll * face.yaw().signum()).to_radians().sin_cos();
        let transform = Similarity::through(middle, [middle[0], middle[1] - rise], [zoom * cos, zoom * sin]);
        ARCFACE_LANDMARKS.map(|point| transform.apply(point))
    };
    let count = if face.yaw().abs() <= HALF_PROFILE_YAW { 2 } else { PROFILE_VIEWS.len() };
    PROFILE_VIEWS[..count].iter().map(template).collect()
}

fn unit_length(mut values: Vec<f32>) -> Vec<f32> {
    let length = squared_norm(&values).sqrt().max(f32::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value /= length);
    values
}
