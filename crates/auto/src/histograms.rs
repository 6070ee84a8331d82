//! Local histograms of a small image, pooled in wide cells and made the same for its mirror image.
//!
//! A turn about the vertical axis moves things sideways, and leaves their height, shade and slope much as they were.

use std::f32::consts::TAU;

use crosspose_core::{Rows, Vectors};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::channel::ImageShape;

/// What every pixel adds to its shade's bin for no slope, next to the root of a slope of up to 1.
const FLAT: f32 = 0.1;
/// Colour differences are small, so they are spread over the bins by this factor.
const TINT_GAIN: f32 = 2.0;

/// What is counted, and in how many cells.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bins {
    /// Count the two opponent colours in place of the brightness.
    tints: bool,
    shades: usize,
    /// Even, so that each has a mirror image.
    directions: usize,
    rows: usize,
    columns: usize,
}

impl Bins {
    /// The kinds that suit an image, each with its name and whether it is also worth a kernel.
    pub fn kinds(image: ImageShape) -> impl Iterator<Item = (&'static str, Self, bool)> {
        let bins = |tints, shades, directions, rows, columns| Self { tints, shades, directions, rows, columns };
        let kinds = [
            ("shade and slope", bins(false, 10, 8, 8, 3), false),
            ("shade and slope by row", bins(false, 6, 8, 16, 1), false),
            ("slope", bins(false, 1, 12, 16, 3), true),
            ("shade", bins(false, 24, 0, 8, 5), true),
            ("tint", bins(true, 32, 0, 8, 3), true),
        ];
        kinds.into_iter().filter(move |(_, bins, _)| image.side >= 8 && (!bins.tints || image.planes == 3))
    }

    fn per_cell(&self) -> usize {
        self.shades * (self.directions + 1)
    }
}

/// Histograms of one kind, for images whose values lie in a known range.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Histograms {
    bins: Bins,
    image: ImageShape,
    black: f32,
    white: f32,
}

/// The two bins nearest to `position` among `count`, with their shares.
fn between(position: f32, count: usize) -> [(usize, f32); 2] {
    let position = position.clamp(0.0, (count - 1) as f32);
    let (lower, share) = (position as usize, position - (position as usize) as f32);
    [(lower, 1.0 - share), ((lower + 1).min(count - 1), share)]
}

impl Histograms {
    /// Takes black and white from the training images.
    pub fn new(bins: Bins, image: ImageShape, training: Rows<'_>) -> Self {
        let (black, white) =
            training.values().iter().fold((f32::MAX, f32::MIN), |(low, high), &v| (low.min(v), high.max(v)));
        Self { bins, image, black, white: white.max(black + f32::MIN_POSITIVE) }
    }

    /// Square roots of the counts, so that Euclidean distance is the Hellinger distance.
    pub fn apply(&self, images: Rows<'_>) -> Vectors {
        let Bins { tints, rows, columns, .. } = self.bins;
        let per_plane = rows * columns.div_ceil(2) * self.bins.per_cell();
        let width = per_plane * if tints { 2 } else { 1 };
        let mut all = Vectors::zeros(images.len(), width);
        all.values_mut().par_chunks_mut(width).enumerate().for_each(|(row, out)| {
            for (plane, out) in self.planes(images.row(row)).iter().zip(out.chunks_exact_mut(per_plane)) {
                self.fold(&self.count(plane), out);
            }
        });
        all
    }

    /// The brightness, or the two tints, from 0 to 1.
    fn planes(&self, image: &[f32]) -> Vec<Vec<f32>> {
        let (pixels, span) = (self.image.side.pow(2), (self.white - self.black).max(f32::MIN_POSITIVE));
        let mix = |weights: &[f32], offset: f32| {
            let value = |pixel: usize| {
                weights
                    .iter()
                    .enumerate()
                    .map(|(plane, w)| w * (image[plane * pixels + pixel] - self.black) / span)
                    .sum::<f32>()
            };
            (0..pixels).map(|pixel| (offset + value(pixel)).clamp(0.0, 1.0)).collect()
        };
        match (self.bins.tints, self.image.planes) {
            (true, _) => {
                [[1.0, -1.0, 0.0], [0.5, 0.5, -1.0]].map(|tint| mix(&tint.map(|w| w * TINT_GAIN), 0.5)).to_vec()
            }
            (false, 3) => vec![mix(&[0.299, 0.587, 0.114], 0.0)],
            (false, _) => vec![mix(&[1.0], 0.0)],
        }
    }

    fn count(&self, plane: &[f32]) -> Vec<f32> {
        let (Bins { shades, directions, rows, columns, .. }, side) = (self.bins, self.image.side);
        let cells =
            |pixel: usize, count: usize| between((pixel as f32 + 0.5) / side as f32 * count as f32 - 0.5, count);
        let (mut counts, mut line) =
            (vec![0.0; rows * columns * self.bins.per_cell()], vec![0.0; columns * self.bins.per_cell()]);
        for y in 0..side {
            line.fill(0.0);
            for x in 0..side {
                let mut slopes = [(directions, FLAT), (0, 0.0), (0, 0.0)];
                if directions > 0 {
                    let dx = plane[y * side + (x + 1).min(side - 1)] - plane[y * side + x.saturating_sub(1)];
                    let dy = plane[(y + 1).min(side - 1) * side + x] - plane[y.saturating_sub(1) * side + x];
                    let (strength, turn) =
                        ((dx * dx + dy * dy).sqrt().sqrt(), (dy.atan2(dx) / TAU + 1.0) * directions as f32);
                    slopes[1..].copy_from_slice(
                        &between(turn, 2 * directions).map(|(bin, share)| (bin % directions, share * strength)),
                    );
                }
                for (column, across) in cells(x, columns) {
                    for (shade, share) in between(plane[y * side + x] * (shades - 1) as f32, shades) {
                        let bins = &mut line[(column * shades + shade) * (directions + 1)..];
                        slopes.iter().for_each(|(bin, strength)| bins[*bin] += across * share * strength);
                    }
                }
            }
            for (row, down) in cells(y, rows) {
                counts[row * line.len()..].iter_mut().zip(&line).for_each(|(count, line)| *count += down * line);
            }
        }
        counts
    }

    /// Adds each cell's mirror image to it, and keeps the left half.
    fn fold(&self, counts: &[f32], out: &mut [f32]) {
        let (Bins { directions, columns, .. }, per_cell) = (self.bins, self.bins.per_cell());
        for (cell, out) in out.chunks_exact_mut(per_cell).enumerate() {
            let (row, column) = (cell / columns.div_ceil(2), cell % columns.div_ceil(2));
            let [own, opposite] = [column, columns - 1 - column]
                .map(|column| counts[(row * columns + column) * per_cell..].chunks(directions + 1));
            for ((out, own), opposite) in out.chunks_exact_mut(directions + 1).zip(own).zip(opposite) {
                for (bin, out) in out.iter_mut().enumerate() {
                    let mirrored =
                        if bin == directions { bin } else { (directions + directions / 2 - bin) % directions };
                    *out = (own[bin] + opposite[mirrored]).sqrt();
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_image_has_the_same_histograms_and_an_upturned_one_has_not() {
        let image = ImageShape { side: 16, planes: 3 };
        let draw = |place: fn(usize, usize) -> (usize, usize)| {
            let value = |index: usize| {
                Some(place(index % 16, index / 16 % 16))
                    .map(|(x, y)| ((x * x + 5 * y * y + x * y + index / 256) as f32 / 40.0).sin())
            };
            (0..768).filter_map(value).collect::<Vec<f32>>()
        };
        let all = [draw(|x, y| (x, y)), draw(|x, y| (15 - x, y)), draw(|x, y| (x, 15 - y))].concat();
        for (name, bins, _) in Bins::kinds(image) {
            let found = Histograms::new(bins, image, Rows::new(&all, 768)).apply(Rows::new(&all, 768));
            let apart = |other| crosspose_search::squared_distance(found.row(0), found.row(other));
            assert!(apart(1) < 1e-4 && apart(2) > 0.1, "{name}: {} {}", apart(1), apart(2));
        }
    }
}
