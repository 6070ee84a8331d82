//! A search for faces at one scale, and the second look at each face that needs it.

use std::borrow::Cow;

use image::{RgbImage, imageops};
use rayon::prelude::*;

use super::detection::Face;
use super::yunet::{Yunet, suppress};
use crate::error::Result;
use crate::geometry::{Bounds, Point, Similarity, area, centre, centroid, intersection, intersection_over_union};
use crate::image::{Image, crop_rgb8};
use crate::resize::Filter;
use crate::warp::warp;

/// The longest side that the network sees at once, which bounds its memory.
pub(super) const MAX_SIDE: u32 = 960;
/// How far the tiles of a larger image overlap. A face that is wider is found at a coarser scale.
const TILE_OVERLAP: u32 = 128;
/// A detection with this score gets a second look.
const CANDIDATE_SCORE: f32 = 0.3;
/// A second look finds the face again if it gives this score.
const CLOSE_UP_SCORE: f32 = 0.5;
/// A detection below that score is given up unless its second look gives this one.
const RESCUE_SCORE: f32 = 0.75;
/// What a score is multiplied by for each second look that does not find the face.
const UNCONFIRMED: f32 = 0.9;
/// A frontal face with this score, and of one of [`BEST_SIDES`], needs no second look.
const SURE_SCORE: f32 = 0.85;
/// The sizes of face, in pixels, whose landmarks the network places well.
const BEST_SIDES: std::ops::Range<f64> = 36.0..80.0;
/// Where there is no better face, a weak detection that covers this share of the image is taken for a tight crop of one.
const TIGHT_CROP_SHARE: f64 = 0.2;
/// The side of the view for a second look, in pixels.
const CLOSE_UP_SIDE: usize = 128;
/// The longer side of the face in that view.
const CLOSE_UP_FACE_SIDE: f64 = 80.0;

/// Which way up an image is searched: the direction in it that becomes rightward.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Turn([i8; 2]);

impl Turn {
    pub const UPRIGHT: Self = Self([1, 0]);
    pub const OTHERS: [Self; 3] = [Self([0, 1]), Self([0, -1]), Self([-1, 0])];

    /// One step right in a view that is shrunk by `reduction`, in the image's pixels.
    fn step(self, reduction: f64) -> Point {
        self.0.map(|value| f64::from(value) * reduction)
    }

    fn apply(self, image: Cow<'_, RgbImage>) -> Cow<'_, RgbImage> {
        match self.0 {
            [0, 1] => Cow::Owned(imageops::rotate270(&*image)),
            [0, -1] => Cow::Owned(imageops::rotate90(&*image)),
            [-1, 0] => Cow::Owned(imageops::rotate180(&*image)),
            _ => image,
        }
    }
}

/// An image at one scale.
pub(super) struct Scan<'a> {
    network: &'a Yunet,
    image: &'a Image,
    scaled: Cow<'a, Image>,
    /// The width of the black border that the network sees around it.
    margin: usize,
}

impl<'a> Scan<'a> {
    /// The image, shrunk by `reduction`.
    pub fn new(network: &'a Yunet, image: &'a Image, reduction: f64, margin: usize) -> Self {
        let whole = Self { network, image, scaled: Cow::Borrowed(image), margin };
        if reduction == 1.0 { whole } else { whole.reduced(reduction, margin) }
    }

    /// The image at a smaller scale, made from this one. `reduction` counts from the original.
    pub fn reduced(&self, reduction: f64, margin: usize) -> Self {
        let size = self.image.size().map(|side| (side as f64 / reduction).round().max(1.0) as usize);
        let source = self.scaled.at_least(size.map(|side| side as f64));
        let is_halved = (0..2).all(|axis| source.size()[axis] + 1 >= 2 * size[axis]);
        let filter = if is_halved { Filter::Box } else { Filter::Bilinear };
        Self { scaled: Cow::Owned(source.resized(size, filter)), margin, ..*self }
    }

    /// The faces that any of the scans of an image finds, best first.
    pub fn faces(scans: &[&Self], turn: Turn) -> Result<Vec<Face>> {
        let mut faces = Vec::new();
        let mut candidates = Vec::new();
        for scan in scans {
            for face in scan.candidates(turn)? {
                let is_well_sized = BEST_SIDES.contains(&(face.side() / scan.reduction()));
                if face.score >= SURE_SCORE && is_well_sized && !face.is_profile() {
                    faces.push(face);
                } else {
                    candidates.push(face);
                }
            }
        }
        candidates.retain(|face| faces.iter().all(|sure| !is_same_face(sure.bounds, face.bounds)));
        // Only boxes of like size are merged here, since a part of a large face may pass for a small one.
        let candidates = suppress(candidates, |a, b| intersection_over_union(a, b) > 0.4);
        let looks = candidates.par_iter().map(|candidate| scans[0].second_look(candidate, turn));
        faces.extend(looks.collect::<Result<Vec<_>>>()?);
        if faces.iter().any(Face::is_plausible) {
            faces.retain(Face::is_plausible);
        } else {
            let [width, height] = scans[0].image.size();
            faces.retain(|face| face.sharpness > 0.0 && area(face.bounds) > TIGHT_CROP_SHARE * (width * height) as f64);
        }
        Ok(merge(faces))
    }

    /// The number of the original's pixels along one of this scan's.
    fn reduction(&self) -> f64 {
        let length = |image: &Image| image.size()[0].max(image.size()[1]) as f64;
        length(self.image) / length(&self.scaled)
    }

    /// What one pass over each tile finds, in the original's coordinates.
    fn candidates(&self, turn: Turn) -> Result<Vec<Face>> {
        let pixels = turn.apply(self.scaled.as_rgb8());
        let (width, height) = pixels.dimensions();
        let middle = |size: [usize; 2]| size.map(|side| (side - 1) as f64 / 2.0);
        let own_middle = middle([width as usize, height as usize]);
        let to_image = Similarity::through(own_middle, middle(self.image.size()), turn.step(self.reduction()));
        let mut faces = Vec::new();
        for top in tile_starts(height) {
            for left in tile_starts(width) {
                let tile = match [MAX_SIDE.min(width - left), MAX_SIDE.min(height - top)] {
                    size if size == [width, height] => Cow::Borrowed(&*pixels),
                    [width, height] => Cow::Owned(crop_rgb8(&pixels, [left, top, width, height])),
                };
                let from_tile = Similarity { shift: to_image.apply([left.into(), top.into()]), ..to_image };
                let found = self.network.detect(&tile, self.margin, CANDIDATE_SCORE)?;
                faces.extend(found.iter().map(|face| face.transformed(from_tile)));
            }
        }
        Ok(faces)
    }

    /// The face as a close-up shows it. A profile or a doubtful face is also looked for in the mirror image.
    fn second_look(&self, candidate: &Face, turn: Turn) -> Result<Face> {
        let direct = self.close_up(candidate, turn, false)?;
        if let Some(face) = direct.filter(|face| face.score >= SURE_SCORE && !face.is_profile()) {
            return Ok(face);
        }
        if candidate.score < CLOSE_UP_SCORE && direct.is_none_or(|face| face.score < RESCUE_SCORE) {
            return Ok(*candidate);
        }
        Ok(match (direct, self.close_up(&direct.unwrap_or(*candidate), turn, true)?) {
            (Some(direct), Some(mirrored)) => Face {
                score: direct.score.midpoint(mirrored.score),
                landmarks: std::array::from_fn(|i| centroid(&[direct.landmarks[i], mirrored.landmarks[i]])),
                ..direct
            },
            (Some(face), None) | (None, Some(face)) => Face { score: face.score * UNCONFIRMED, ..face },
            (None, None) => Face { score: candidate.score * UNCONFIRMED.powi(2), ..*candidate },
        })
    }

    /// Detects a face again, in a view of the original in which it has the size that suits the network best.
    pub fn close_up(&self, face: &Face, turn: Turn, is_mirrored: bool) -> Result<Option<Face>> {
        let last = (CLOSE_UP_SIDE - 1) as f64;
        let step = turn.step(face.bounds[2].max(face.bounds[3]) / CLOSE_UP_FACE_SIDE);
        let to_image = Similarity::through([last / 2.0; 2], centre(face.bounds), step);
        let mut view = warp(self.image, to_image, [CLOSE_UP_SIDE; 2]);
        if is_mirrored {
            imageops::flip_horizontal_in_place(&mut view);
        }
        let found = self.network.detect(&view, 0, CLOSE_UP_SCORE)?.into_iter();
        let mut found = found.map(|face| if is_mirrored { mirror(&face, last) } else { face }.transformed(to_image));
        Ok(found.find(|found| intersection_over_union(found.bounds, face.bounds) > 0.3))
    }
}

/// The best of each set of detections that show one face, best first.
pub(super) fn merge(faces: Vec<Face>) -> Vec<Face> {
    suppress(faces, is_same_face)
}

/// Whether most of the smaller box lies in the other.
fn is_same_face(a: Bounds, b: Bounds) -> bool {
    intersection(a, b) > 0.6 * area(a).min(area(b))
}

/// Where the tiles start along a side.
fn tile_starts(length: u32) -> impl Iterator<Item = u32> {
    (0..length.saturating_sub(TILE_OVERLAP).max(1)).step_by((MAX_SIDE - TILE_OVERLAP) as usize)
}

/// The face in the mirror image of a view whose last column is `last`.
fn mirror(face: &Face, last: f64) -> Face {
    let [x, y, width, height] = face.bounds;
    let landmarks = [1, 0, 2, 4, 3].map(|index| [last - face.landmarks[index][0], face.landmarks[index][1]]);
    Face { bounds: [last - x - width, y, width, height], landmarks, ..*face }
}
