//! Finding the faces in an input's images.

use crosspose_features::{Detector, Face};
use serde::Serialize;

use crate::answer::whole_pixels;
use crate::error::{Error, Result};
use crate::extraction::for_each_image;
use crate::input::Input;
use crate::job::{Job, download_progress};

/// A face, and the image that it was found in.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Detection {
    /// The image's path as it was written, or its row.
    pub probe: String,
    /// The image's index in its input.
    #[serde(skip)]
    pub row: usize,
    /// The face's box as `[x, y, width, height]` in pixels. It may reach past the image's edge.
    #[serde(rename = "box")]
    pub bounds: [i64; 4],
    /// The detector's confidence, from 0 to 1.
    pub score: f32,
    /// The two eyes, the tip of the nose and the two corners of the mouth, each as x and y to a tenth of a pixel.
    pub landmarks: [[f64; 2]; 5],
}

/// Every face in each of the input's images, in input order and then from left to right.
pub fn detect(input: &Input, job: &Job<'_>) -> Result<Vec<Detection>> {
    if input.vectors().is_some() {
        return Err(Error::NeedsImages("finding faces"));
    }
    let rows = input.all();
    input.require_images(&rows, job)?;
    let detector = Detector::load(&job.weights, &download_progress(job.progress))?;
    let mut detections = Vec::new();
    let find = |row| Ok(detector.detect(input.image(row)?.as_ref())?);
    for_each_image(input, &rows, job, find, |row, faces: Vec<Face>| {
        detections.extend(faces.iter().map(|face| Detection {
            probe: input.listing.name(row),
            row,
            bounds: whole_pixels(face.bounds),
            score: face.score,
            landmarks: face.landmarks.map(|point| point.map(|value| (10.0 * value).round() / 10.0)),
        }));
    })?;
    Ok(detections)
}
