//! A face that was found, and what its box and landmarks tell.

use image::DynamicImage;

use crate::error::{Error, Result};
use crate::geometry::{
    Bounds, Point, Similarity, area, centre, centroid, intersection, intersection_over_union, square,
};
use crate::image::Image;
use crate::warp::warp;

/// A face whose box has a geometric mean side below this many pixels holds too little to name anyone.
const MIN_RELIABLE_SIDE: f64 = 24.0;
/// A face with a lower score is hidden or blurred, or is no face.
const MIN_RELIABLE_SCORE: f32 = 0.6;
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
    /// The two eyes, the tip of the nose and the two corners of the mouth. Each pair starts with the one that is on
    /// the left when the face is seen upright.
    pub landmarks: [Point; 5],
}

impl Face {
    /// The image's one face, or the one that is clearly dominant: three times the area of any other.
    pub fn dominant(faces: &[Self]) -> Result<Self> {
        let mut by_area = faces.to_vec();
        by_area.sort_by(|a, b| area(b.bounds).total_cmp(&area(a.bounds)));
        match by_area[..] {
            [] => Err(Error::NoFace),
            [first, second, ..] if area(first.bounds) < DOMINANCE * area(second.bounds) => {
                Err(Error::SeveralFaces { count: faces.len() })
            }
            [first, ..] => Ok(first),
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
        area(self.bounds).sqrt() >= MIN_RELIABLE_SIDE && self.score >= MIN_RELIABLE_SCORE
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
