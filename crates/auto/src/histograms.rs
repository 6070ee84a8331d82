//! Local histograms of a small image, pooled in wide cells and made the same for its mirror image.
//!
//! A turn about the vertical axis moves things sideways, and leaves their height, intensity and gradient much as they
//! were.

use std::f32::consts::TAU;

use crosspose_core::{Rows, Vectors};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::block::ImageShape;

/// Every pixel's vote for the bin that has no orientation. Its vote for an orientation is the square root of its
/// gradient's magnitude, which is up to about 1.
const UNORIENTED_VOTE: f32 = 0.1;
/// Colour differences are small, so they are spread over the bins by this factor.
const CHROMA_GAIN: f32 = 2.0;
/// The weights of red, green and blue in the red-green and yellow-blue opponent colours.
const OPPONENT_COLOURS: [[f32; 3]; 2] = [[1.0, -1.0, 0.0], [0.5, 0.5, -1.0]];
/// The weights of red, green and blue in intensity (ITU-R BT.601).
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];

/// What is counted, and in a grid of how many cells.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bins {
    /// Whether the two opponent colours are counted, in place of the intensity.
    #[serde(rename = "tints")]
    chroma: bool,
    /// The number of bins of intensity, or of each opponent colour.
    #[serde(rename = "shades")]
    levels: usize,
    /// The number of bins of gradient orientation at each level. It is even, so that each has a mirror image.
    #[serde(rename = "directions")]
    orientations: usize,
    rows: usize,
    columns: usize,
}

impl Bins {
    /// The kinds that suit an image, each with its name.
    pub fn kinds(image: ImageShape) -> impl Iterator<Item = (&'static str, Self)> {
        let kinds = [
            ("intensity and gradient", Self { chroma: false, levels: 10, orientations: 8, rows: 8, columns: 3 }),
            ("intensity and gradient by row", Self { chroma: false, levels: 6, orientations: 8, rows: 16, columns: 1 }),
            ("gradient", Self { chroma: false, levels: 1, orientations: 12, rows: 16, columns: 3 }),
            ("intensity", Self { chroma: false, levels: 24, orientations: 0, rows: 8, columns: 5 }),
            ("chroma", Self { chroma: true, levels: 32, orientations: 0, rows: 8, columns: 3 }),
        ];
        kinds.into_iter().filter(move |(_, bins)| image.side >= 8 && (!bins.chroma || image.planes == 3))
    }

    /// The number of bins at one level: the orientations, and then the unoriented one.
    fn per_level(&self) -> usize {
        self.orientations + 1
    }

    fn per_cell(&self) -> usize {
        self.levels * self.per_level()
    }

    /// The bin of a level that `bin` becomes in a mirror image.
    fn mirrored(&self, bin: usize) -> usize {
        let count = self.orientations;
        if bin == count { bin } else { (count + count / 2 - bin) % count }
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

/// Linear interpolation: the two of `count` bins that are nearest to `position`, each with its share of a vote.
fn nearest_bins(position: f32, count: usize) -> [(usize, f32); 2] {
    let position = position.clamp(0.0, (count - 1) as f32);
    let lower = position as usize;
    let upper_share = position - lower as f32;
    [(lower, 1.0 - upper_share), ((lower + 1).min(count - 1), upper_share)]
}

impl Histograms {
    /// Takes black and white from the training images.
    pub fn new(bins: Bins, image: ImageShape, training: Rows<'_>) -> Self {
        let black = training.values().iter().copied().fold(f32::MAX, f32::min);
        let white = training.values().iter().copied().fold(black + f32::MIN_POSITIVE, f32::max);
        Self { bins, image, black, white }
    }

    /// Square roots of the counts, so that Euclidean distance is the Hellinger distance.
    pub fn apply(&self, images: Rows<'_>) -> Vectors {
        let Bins { chroma, rows, columns, .. } = self.bins;
        let per_plane = rows * columns.div_ceil(2) * self.bins.per_cell();
        let width = per_plane * if chroma { OPPONENT_COLOURS.len() } else { 1 };
        let mut all = Vectors::zeros(images.len(), width);
        all.values_mut().par_chunks_mut(width).enumerate().for_each(|(row, out)| {
            for (plane, out) in self.planes(images.row(row)).iter().zip(out.chunks_exact_mut(per_plane)) {
                self.symmetrise(&self.count(plane), out);
            }
        });
        all
    }

    /// The intensity, or the two opponent colours, from 0 to 1.
    fn planes(&self, image: &[f32]) -> Vec<Vec<f32>> {
        let pixels = self.image.side.pow(2);
        let range = (self.white - self.black).max(f32::MIN_POSITIVE);
        let mix = |weights: &[f32], offset: f32| {
            let value = |pixel: usize| {
                let values = image[pixel..].iter().step_by(pixels);
                weights.iter().zip(values).map(|(weight, value)| weight * (value - self.black) / range).sum::<f32>()
            };
            (0..pixels).map(|pixel| (offset + value(pixel)).clamp(0.0, 1.0)).collect()
        };
        match (self.bins.chroma, self.image.planes) {
            (true, _) => OPPONENT_COLOURS.map(|colour| mix(&colour.map(|weight| weight * CHROMA_GAIN), 0.5)).to_vec(),
            (false, 3) => vec![mix(&LUMA, 0.0)],
            (false, _) => vec![mix(&[1.0], 0.0)],
        }
    }

    /// A pixel's votes among the bins of a level: for the unoriented one, and for the two nearest orientations.
    fn votes(&self, plane: &[f32], x: usize, y: usize) -> [(usize, f32); 3] {
        let (orientations, side) = (self.bins.orientations, self.image.side);
        let unoriented = (orientations, UNORIENTED_VOTE);
        if orientations == 0 {
            return [unoriented, (0, 0.0), (0, 0.0)];
        }
        let dx = plane[y * side + (x + 1).min(side - 1)] - plane[y * side + x.saturating_sub(1)];
        let dy = plane[(y + 1).min(side - 1) * side + x] - plane[y.saturating_sub(1) * side + x];
        let magnitude = (dx * dx + dy * dy).sqrt();
        // One turn is added so that the position is positive, and taken away again by the remainder.
        let position = (dy.atan2(dx) / TAU + 1.0) * orientations as f32;
        let [lower, upper] =
            nearest_bins(position, 2 * orientations).map(|(bin, share)| (bin % orientations, share * magnitude.sqrt()));
        [unoriented, lower, upper]
    }

    /// The histogram of every cell, row after row.
    fn count(&self, plane: &[f32]) -> Vec<f32> {
        let Bins { levels, rows, columns, .. } = self.bins;
        let side = self.image.side;
        let nearest_cells =
            |pixel: usize, count: usize| nearest_bins((pixel as f32 + 0.5) / side as f32 * count as f32 - 0.5, count);
        let mut line = vec![0.0; columns * self.bins.per_cell()];
        let mut counts = vec![0.0; rows * line.len()];
        for y in 0..side {
            line.fill(0.0);
            for x in 0..side {
                let votes = self.votes(plane, x, y);
                for (column, column_share) in nearest_cells(x, columns) {
                    for (level, level_share) in nearest_bins(plane[y * side + x] * (levels - 1) as f32, levels) {
                        let bins = &mut line[(column * levels + level) * self.bins.per_level()..];
                        for (bin, vote) in votes {
                            bins[bin] += column_share * level_share * vote;
                        }
                    }
                }
            }
            for (row, row_share) in nearest_cells(y, rows) {
                for (count, vote) in counts[row * line.len()..].iter_mut().zip(&line) {
                    *count += row_share * vote;
                }
            }
        }
        counts
    }

    /// Adds each cell's mirror image to it, and writes the square roots of the left half to `out`.
    fn symmetrise(&self, counts: &[f32], out: &mut [f32]) {
        let (columns, per_cell, per_level) = (self.bins.columns, self.bins.per_cell(), self.bins.per_level());
        for (cell, out) in out.chunks_exact_mut(per_cell).enumerate() {
            let (row, column) = (cell / columns.div_ceil(2), cell % columns.div_ceil(2));
            let levels_of = |column: usize| counts[(row * columns + column) * per_cell..].chunks(per_level);
            let pairs = levels_of(column).zip(levels_of(columns - 1 - column));
            for (out, (own, opposite)) in out.chunks_exact_mut(per_level).zip(pairs) {
                for (bin, out) in out.iter_mut().enumerate() {
                    *out = (own[bin] + opposite[self.bins.mirrored(bin)]).sqrt();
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
        for (name, bins) in Bins::kinds(image) {
            let found = Histograms::new(bins, image, Rows::new(&all, 768)).apply(Rows::new(&all, 768));
            let apart = |other| crosspose_search::squared_distance(found.row(0), found.row(other));
            assert!(apart(1) < 1e-4 && apart(2) > 0.1, "{name}: {} {}", apart(1), apart(2));
        }
    }
}
