//! One pass of YuNet (Wu, Peng and Yu, 2023): an anchor-free detector with a prediction for each cell of three grids.

use crosspose_nn::{Onnx, OnnxError, OnnxSelection, WeightsFile};
use image::RgbImage;

use super::detection::Face;
use super::sharpness::sharpness;
use crate::error::Result;
use crate::geometry::{Bounds, intersection_over_union};
use crate::onnx::unfit;

/// The side of each grid's cells in pixels.
const STRIDES: [usize; 3] = [8, 16, 32];
/// The input's sides are multiples of the largest stride.
const ALIGNMENT: usize = 32;
/// For each grid: the class score, the objectness, the box and the landmarks.
const OUTPUTS: [&str; 12] = [
    "cls_8", "obj_8", "bbox_8", "kps_8", "cls_16", "obj_16", "bbox_16", "kps_16", "cls_32", "obj_32", "bbox_32",
    "kps_32",
];
/// The number of values that each of a grid's outputs has for a cell.
const VALUES_PER_CELL: [usize; 4] = [1, 1, 4, 10];
/// Two boxes with a greater intersection over union show one face.
const MAX_OVERLAP: f64 = 0.3;

pub(super) struct Yunet(Onnx);

impl Yunet {
    pub fn load(file: &WeightsFile) -> Result<Self> {
        let network =
            Onnx::load(file, OnnxSelection { outputs: &OUTPUTS, any_size: true }).map_err(|error| match error {
                crosspose_nn::Error::Onnx { file, source: OnnxError::NoSuchOutput { wanted, .. } } => {
                    let problem =
                        format!("this is no face detector with YuNet's interface: it has no output \"{wanted}\"");
                    crosspose_nn::Error::Onnx { file, source: OnnxError::Interface(problem) }
                }
                error => error,
            })?;
        if network.input().channels != 3 {
            return Err(unfit(&network, "a face detector must take a colour image, as YuNet does"));
        }
        let yunet = Self(network);
        // A trial run finds any fault before the first image is read.
        yunet.detect(&RgbImage::new(1, 1), 0, 1.0)?;
        Ok(yunet)
    }

    /// The faces with at least `min_score`, best first. The network sees the image inside a black `margin`.
    pub fn detect(&self, image: &RgbImage, margin: usize, min_score: f32) -> Result<Vec<Face>> {
        let size = [image.width(), image.height()].map(|side| (side as usize + 2 * margin).next_multiple_of(ALIGNMENT));
        let outputs = self.0.run(size, &|y, row| write_bgr(image, margin, y, row))?;
        let mut faces = Vec::new();
        for (stride, outputs) in STRIDES.into_iter().zip(outputs.as_chunks::<4>().0) {
            let [columns, rows] = size.map(|side| side / stride);
            if outputs.each_ref().map(Vec::len) != VALUES_PER_CELL.map(|values| values * columns * rows) {
                return Err(unfit(&self.0, "the face detector's outputs do not have the shapes of YuNet's"));
            }
            let [classes, objects, boxes, points] = outputs;
            for cell in 0..columns * rows {
                let score = (classes[cell].clamp(0.0, 1.0) * objects[cell].clamp(0.0, 1.0)).sqrt();
                if score >= min_score {
                    let corner = [cell % columns, cell / columns].map(|index| (index * stride) as f64 - margin as f64);
                    faces.push(decode(score, corner, stride as f64, &boxes[4 * cell..], &points[10 * cell..]));
                }
            }
        }
        faces.retain(|face| face.bounds.iter().chain(face.landmarks.as_flattened()).all(|value| value.is_finite()));
        let faces = suppress(faces, |a, b| intersection_over_union(a, b) > MAX_OVERLAP);
        Ok(faces.into_iter().map(|face| Face { sharpness: sharpness(image, &face.landmarks), ..face }).collect())
    }
}

/// Writes row `y` of the image inside a black `margin`, from 0 to 255 with blue first.
fn write_bgr(image: &RgbImage, margin: usize, y: usize, row: &mut [f32]) {
    row.fill(0.0);
    let mut rows = image.as_raw().as_chunks::<3>().0.chunks_exact(image.width() as usize);
    let Some(pixels) = y.checked_sub(margin).and_then(|y| rows.nth(y)) else { return };
    for (bgr, &[red, green, blue]) in row.as_chunks_mut().0[margin..].iter_mut().zip(pixels) {
        *bgr = [blue.into(), green.into(), red.into()];
    }
}

/// A cell's prediction. Positions are offsets from its corner in strides, and the box's sides are logarithms.
fn decode(score: f32, corner: [f64; 2], stride: f64, bounds: &[f32], points: &[f32]) -> Face {
    let locate = |offset: &[f32]| [0, 1].map(|axis| corner[axis] + stride * f64::from(offset[axis]));
    let [x, y] = locate(bounds);
    let [width, height] = [bounds[2], bounds[3]].map(|side| stride * f64::from(side).exp());
    let landmarks = std::array::from_fn(|index| locate(&points[2 * index..]));
    Face { bounds: [x - width / 2.0, y - height / 2.0, width, height], score, sharpness: 0.0, landmarks }
}

/// Non-maximum suppression: of boxes that show the same face, the best is kept. The result is best first.
pub(super) fn suppress(mut faces: Vec<Face>, is_same: impl Fn(Bounds, Bounds) -> bool) -> Vec<Face> {
    faces.sort_by(|a, b| b.score.total_cmp(&a.score));
    let mut kept: Vec<Face> = Vec::new();
    for face in faces {
        if !kept.iter().any(|better| is_same(better.bounds, face.bounds)) {
            kept.push(face);
        }
    }
    kept
}
