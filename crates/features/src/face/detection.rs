//! A face that was found, and what its box and landmarks tell.

use image::DynamicImage;

use crate::error::{Error, Result};
use crate::geometry::{
    Bounds, Point, Similarity, area, bounding_box, centre, centroid, corners, intersection, intersection_over_union,
    square,
};
use crate::image::Image;
use crate::warp::warp;

/// A face needs this score. OpenCV's default of 0.9 loses a third of all profiles.
const MIN_SCORE: f32 = 0.6;
/// A face of fewer pixels across than this holds too little to name anyone.
const MIN_RELIABLE_SIDE: f64 = 24.0;
/// A face with a lower score is hidden or blurred, or is no face.
const MIN_RELIABLE_SCORE: f32 = 0.8;
/// A face that is less sharp than this is too blurred to name anyone.
const MIN_RELIABLE_SHARPNESS: f32 = 0.45;
/// A face that is turned further than this many degrees gets the extra passes of a profile.
const PROFILE_YAW: f64 = 30.0;
/// A face is dominant if its area is this many times that of any other.
const DOMINANCE: f64 = 3.0;
/// The side of a crop of the head, in the longer side of the face's box.
const HEAD_SIDE: f64 = 1.4;
/// How far the middle of the head is above that of the face's box, in the box's longer side.
const HEAD_RISE: f64 = 0.08;

/// A face in an image. Coordinates are the image's own, in pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Face {
    /// The box `[x, y, width, height]` from forehead to chin. It may reach past the image's edge.
    pub bounds: [f64; 4],
    /// The detector's confidence, from 0 to 1.
    pub score: f32,
    /// The fine detail around the eyes, nose and mouth, relative to their contrast. A sharp face has 0.7 or more.
    pub sharpness: f32,
    /// The two eyes, the tip of the nose and the two corners of the mouth. Each pair starts with the one that is on
    /// the left when the face is seen upright.
    pub landmarks: [Point; 5],
}

impl Face {
    /// The image's one face, or the one that is clearly dominant: three times the area of any other. A doubtful
    /// detection is no rival to a larger face that is sure.
    pub fn dominant(faces: &[Self]) -> Result<Self> {
        let largest = faces.iter().max_by(|a, b| a.side().total_cmp(&b.side())).ok_or(Error::NoFace)?;
        let is_rival = |face: &&Self| {
            let is_doubtful = face.score < MIN_RELIABLE_SCORE && largest.is_reliable();
            DOMINANCE * area(face.bounds) > area(largest.bounds) && !is_doubtful
        };
        match faces.iter().filter(is_rival).count() {
            ..=1 => Ok(*largest),
            _ => Err(Error::SeveralFaces { count: faces.len() }),
        }
    }

    /// The face that a box `[x, y, width, height]` picks: the one that it fits, or the dominant one inside it.
    pub fn in_box(faces: &[Self], bounds: [f64; 4]) -> Result<Self> {
        let fit = |face: &Self| intersection_over_union(face.bounds, bounds);
        if let Some(face) = faces.iter().filter(|face| fit(face) >= 0.4).max_by(|a, b| fit(a).total_cmp(&fit(b))) {
            return Ok(*face);
        }
        let is_inside = |face: &&Self| intersection(face.bounds, bounds) > 0.5 * area(face.bounds).min(area(bounds));
        let inside: Vec<Self> = faces.iter().filter(is_inside).copied().collect();
        if inside.is_empty() { Err(Error::NoFaceInBox { bounds }) } else { Self::dominant(&inside) }
    }

    /// An estimate of how far the head is turned, from -90 to 90 degrees. It is positive if the nose points to the
    /// right when the face is seen upright.
    pub fn yaw(&self) -> f64 {
        let [left_eye, right_eye, nose, left_mouth, right_mouth] = self.upright_landmarks();
        let eyes = centroid(&[left_eye, right_eye]);
        let mouth = centroid(&[left_mouth, right_mouth]);
        let height = (mouth[0] - eyes[0]).hypot(mouth[1] - eyes[1]);
        let across = [(mouth[1] - eyes[1]) / height, (eyes[0] - mouth[0]) / height];
        let offset = |from: Point, to: Point| (to[0] - from[0]) * across[0] + (to[1] - from[1]) * across[1];
        let yaw = (2.0 * offset(eyes, nose)).atan2(offset(left_eye, right_eye).max(0.0)).to_degrees();
        if yaw.is_finite() { yaw } else { 0.0 }
    }

    /// Whether the face is large and clear enough to judge. If it is not, a match is at best a possible one.
    pub fn is_reliable(&self) -> bool {
        self.side() >= MIN_RELIABLE_SIDE && self.score >= MIN_RELIABLE_SCORE && self.sharpness >= MIN_RELIABLE_SHARPNESS
    }

    /// Whether it is worth reporting: it is not blank, and not both tiny and doubtful.
    pub(super) fn is_plausible(&self) -> bool {
        let min_score = if self.side() < MIN_RELIABLE_SIDE { MIN_RELIABLE_SCORE } else { MIN_SCORE };
        self.score >= min_score && self.sharpness > 0.0
    }

    pub(super) fn is_profile(&self) -> bool {
        self.yaw().abs() > PROFILE_YAW
    }

    /// The side of a square with the box's area.
    pub(super) fn side(&self) -> f64 {
        area(self.bounds).sqrt()
    }

    /// The face after a transform that turns by whole quarters.
    pub(crate) fn transformed(&self, transform: Similarity) -> Self {
        Self {
            bounds: bounding_box(&corners(self.bounds).map(|corner| transform.apply(corner))),
            landmarks: self.landmarks.map(|point| transform.apply(point)),
            ..*self
        }
    }

    /// The direction along an axis of the image that is nearest to the face's own rightward direction.
    pub(super) fn right(&self) -> Point {
        let [eyes, mouth] = [&self.landmarks[..2], &self.landmarks[3..]].map(centroid);
        let [dx, dy] = [mouth[0] - eyes[0], mouth[1] - eyes[1]];
        if dy.abs() >= dx.abs() { [dy.signum(), 0.0] } else { [0.0, -dx.signum()] }
    }

    /// The landmarks after as many quarter turns as bring the face upright.
    pub(crate) fn upright_landmarks(&self) -> [Point; 5] {
        let turn = Similarity { step: self.right(), shift: [0.0; 2] }.inverse();
        self.landmarks.map(|point| turn.apply(point))
    }

    /// A square around the whole head.
    pub(crate) fn head(&self) -> Bounds {
        let side = self.bounds[2].max(self.bounds[3]);
        let from_face = Similarity { step: self.right(), shift: centre(self.bounds) };
        square(from_face.apply([0.0, -HEAD_RISE * side]), HEAD_SIDE * side)
    }

    /// The head, upright, at `side` x `side` pixels.
    pub(crate) fn crop_head(&self, image: &Image, side: usize) -> Image {
        let head = self.head();
        let step = self.right().map(|value| value * head[2] / side as f64);
        let to_image = Similarity::through([(side - 1) as f64 / 2.0; 2], centre(head), step);
        DynamicImage::from(warp(image, to_image, [side; 2])).into()
    }
}
