//! Finding the faces in a photo.

use crosspose_nn::{Progress, Request, Weights, WeightsFile, YUNET};

use super::detection::Face;
use super::scan::{MAX_SIDE, Scan, Turn, merge};
use super::yunet::Yunet;
use crate::error::Result;
use crate::geometry::Similarity;
use crate::image::Image;

/// The longer side of the image in the pass that finds the largest faces.
const OVERVIEW_SIDE: f64 = 128.0;
/// The black border of that pass, without which a face that fills the frame is missed.
const OVERVIEW_MARGIN: usize = 32;
/// An image can be shrunk by this factor and still show faces of 20 pixels.
const FINEST_REDUCTION: f64 = 1.5;
/// A face that has fewer pixels than this in a pass suggests that smaller ones were missed.
const BARELY_SEEN_SIDE: f64 = 20.0;
/// A detection with this score is seldom anything but a face, though perhaps one on its side.
const LIKELY_SCORE: f32 = 0.8;
/// Only a face that is the right way up gets this score.
const UPRIGHT_SCORE: f32 = 0.9;
/// The image is taken to lie on its side only if that raises the best score by this much.
const TURN_MARGIN: f32 = 0.03;
/// The best score that a turned image needs, since three more searches make a false detection likelier.
const TURNED_SCORE: f32 = 0.85;

/// Finds faces and their five landmarks with YuNet. It can be shared between threads.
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

    /// Every face, from left to right. The image may lie on its side or be upside down.
    ///
    /// A large image is searched at 960 pixels, which finds faces down to a seventieth of its length. If that finds
    /// none, or some that are nearly too small, it is searched again for faces of 20 pixels.
    pub fn detect(&self, image: &Image) -> Result<Vec<Face>> {
        let length = image.size()[0].max(image.size()[1]) as f64;
        let reduction = (length / MAX_SIDE as f64).max(1.0);
        let working = Scan::new(&self.network, image, reduction, 0);
        let overview = working.reduced(length / OVERVIEW_SIDE, OVERVIEW_MARGIN);
        let scans = if length <= OVERVIEW_SIDE * FINEST_REDUCTION { &[&overview][..] } else { &[&overview, &working] };

        let mut faces = Scan::faces(scans, Turn::UPRIGHT)?;
        let mut turn = Turn::UPRIGHT;
        let other_turns = turns_to_try(&working, &faces)?;
        if !other_turns.is_empty() {
            // Half the scale is enough to tell which way is up, at a quarter of the cost.
            let half = working.reduced(2.0 * reduction, 0);
            let mut score_to_beat = (best_score(&faces) + TURN_MARGIN).max(TURNED_SCORE);
            for other in other_turns {
                let score = best_score(&Scan::faces(&[&overview, &half], other)?);
                if score > score_to_beat {
                    turn = other;
                    score_to_beat = score;
                }
            }
        }
        if turn != Turn::UPRIGHT {
            faces = Scan::faces(scans, turn)?;
        }

        let is_barely_seen = |face: &Face| face.score >= LIKELY_SCORE && face.side() < BARELY_SEEN_SIDE * reduction;
        if reduction > FINEST_REDUCTION && (best_score(&faces) < LIKELY_SCORE || faces.iter().any(is_barely_seen)) {
            faces.extend(Scan::faces(&[&Scan::new(&self.network, image, FINEST_REDUCTION, 0)], turn)?);
            faces = merge(faces);
        }
        faces.sort_by(|a, b| a.bounds[0].total_cmp(&b.bounds[0]));
        Ok(faces)
    }

    /// The face that the box `[x, y, width, height]` picks or, given none, the image's dominant face. It is an error if
    /// there is none, or if none of several stands out.
    pub fn detect_one(&self, image: &Image, bounds: Option<[f64; 4]>) -> Result<Face> {
        let Some(bounds @ [x, y, width, height]) = bounds else { return Face::dominant(&self.detect(image)?) };
        image.clipped(bounds)?;
        // Searching only around the box finds even a small face in a large photo.
        let margin = width.max(height);
        let around = [x - margin, y - margin, width + 2.0 * margin, height + 2.0 * margin];
        let [left, top, ..] = image.clipped(around)?;
        let to_image = Similarity::translation([left.into(), top.into()]);
        let faces = self.detect(&image.crop(around)?)?;
        Face::in_box(&faces.iter().map(|face| face.transformed(to_image)).collect::<Vec<_>>(), bounds)
    }

    /// The faces with at least `min_score` in one pass over the image as it is, best first, as OpenCV's
    /// `FaceDetectorYN` finds them.
    pub fn detect_once(&self, image: &Image, min_score: f32) -> Result<Vec<Face>> {
        self.network.detect(&image.as_rgb8(), 0, min_score)
    }
}

/// The other ways up that are worth a search, given the upright faces, best first.
fn turns_to_try(scan: &Scan<'_>, faces: &[Face]) -> Result<Vec<Turn>> {
    let Some(best) = faces.first().filter(|best| best.score >= LIKELY_SCORE) else {
        return Ok(Turn::OTHERS.into());
    };
    let mut turns = Vec::new();
    if best.score < UPRIGHT_SCORE {
        for turn in Turn::OTHERS {
            if scan.close_up(best, turn, false)?.is_some_and(|turned| turned.score > best.score) {
                turns.push(turn);
            }
        }
    }
    Ok(turns)
}

/// The score of the first face, or 0 if there is none.
fn best_score(faces: &[Face]) -> f32 {
    faces.first().map_or(0.0, |face| face.score)
}
