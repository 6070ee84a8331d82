//! Upright SIFT descriptors at given points (Lowe, 2004), in OpenCV's layout.
//!
//! With no rotation a descriptor's window is separable, so each pixel's gradient is binned once and then pooled along
//! rows and columns.

use std::f32::consts::PI;
use std::ops::Range;

use pulp::{Arch, Simd, WithSimd};

use crate::geometry::Point;
use crate::plane::Plane;

/// The number of values in a descriptor.
pub(crate) const LENGTH: usize = CELLS * CELLS * BINS;
const CELLS: usize = 4;
const BINS: usize = 8;
/// Lowe's base scale of 1.6, less the 0.5 that a camera's image already has.
const BLUR: f32 = 1.519_868_4;
const CLIP: f32 = 0.2;

type Histogram = [f32; BINS];

/// 128 values of unit length for each point; zeros where the image is flat or the point lies far outside it.
///
/// `size` is OpenCV's keypoint size: each of the 4 x 4 cells is 1.5 times as wide.
pub fn sift(plane: &Plane, points: &[Point], size: f32) -> Vec<f32> {
    Arch::new().dispatch(Describe { plane, points, cell: 1.5 * size })
}

/// RootSIFT: under it, Euclidean distance is the Hellinger distance of the histograms.
pub(crate) fn take_roots(descriptors: &mut [f32]) {
    for descriptor in descriptors.as_chunks_mut::<LENGTH>().0 {
        let total = descriptor.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        descriptor.iter_mut().for_each(|value| *value = (*value / total).sqrt());
    }
}

/// Compiles the descriptors' loops for the processor at hand.
struct Describe<'a> {
    plane: &'a Plane,
    points: &'a [Point],
    cell: f32,
}

impl WithSimd for Describe<'_> {
    type Output = Vec<f32>;

    /// Plain loops, which the compiler vectorises once for each instruction set.
    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Vec<f32> {
        let [width, height] = self.plane.size();
        let windows: Vec<[Window; 2]> = self
            .points
            .iter()
            .map(|&[x, y]| [Window::new(x, width, self.cell), Window::new(y, height, self.cell)])
            .collect();
        // Points above one another share their sums along each row.
        let mut order: Vec<usize> = (0..windows.len()).collect();
        order.sort_by_key(|&point| windows[point][0].centre);

        let blurred = self.plane.blurred(BLUR);
        let mut gradients = GradientRow::new(width);
        let mut sums = vec![[[[0.0; BINS]; CELLS]; CELLS]; windows.len()];
        for y in 1..height.saturating_sub(1) {
            let mut shared: Option<(i64, [Histogram; CELLS])> = None;
            for &point in order.iter().filter(|&&point| windows[point][1].pixels.contains(&y)) {
                let [across, down] = &windows[point];
                if shared.is_none() {
                    gradients.compute(&blurred, y);
                }
                let row = match shared {
                    Some((centre, row)) if centre == across.centre => row,
                    _ => across.pool(&gradients.histograms),
                };
                shared = Some((across.centre, row));
                for (cells, weight) in sums[point].iter_mut().zip(down.weights[y - down.pixels.start]) {
                    for (sum, value) in cells.as_flattened_mut().iter_mut().zip(row.as_flattened()) {
                        *sum += weight * value;
                    }
                }
            }
        }
        let mut descriptors = sums.into_flattened().into_flattened().into_flattened();
        descriptors.as_chunks_mut::<LENGTH>().0.iter_mut().for_each(|descriptor| normalise(descriptor, self.cell));
        descriptors
    }
}

/// Along one axis, the pixels that a point sees and each one's weight in each cell.
struct Window {
    centre: i64,
    pixels: Range<usize>,
    weights: Vec<[f32; CELLS]>,
}

impl Window {
    fn new(position: f64, size: usize, cell: f32) -> Self {
        let centre = position.round_ties_even();
        let reach = f64::from(cell * 2.5).floor();
        // The border pixels have no gradient.
        let clip = |pixel: f64| (pixel.max(1.0) as usize).min(size - 1);
        let pixels = clip(centre - reach)..clip(centre + reach + 1.0);
        let weigh = |pixel: usize| {
            let offset = (pixel as f64 - centre) as f32 / cell;
            let gaussian = (-offset * offset / 8.0).exp();
            std::array::from_fn(|index| gaussian * (1.0 - (offset + 1.5 - index as f32).abs()).max(0.0))
        };
        Self { centre: centre as i64, weights: pixels.clone().map(weigh).collect(), pixels }
    }

    #[inline(always)]
    fn pool(&self, histograms: &[Histogram]) -> [Histogram; CELLS] {
        let mut cells = [[0.0; BINS]; CELLS];
        for (histogram, weights) in histograms[self.pixels.clone()].iter().zip(&self.weights) {
            for cell in 0..CELLS {
                for bin in 0..BINS {
                    cells[cell][bin] += weights[cell] * histogram[bin];
                }
            }
        }
        cells
    }
}

/// One row's gradients, each shared between its two nearest orientation bins.
struct GradientRow {
    magnitudes: Vec<f32>,
    /// From 0 to 8, anticlockwise from the right.
    angles: Vec<f32>,
    histograms: Vec<Histogram>,
}

impl GradientRow {
    fn new(width: usize) -> Self {
        Self { magnitudes: vec![0.0; width], angles: vec![0.0; width], histograms: vec![[0.0; BINS]; width] }
    }

    #[inline(always)]
    fn compute(&mut self, plane: &Plane, y: usize) {
        let across = plane.row(y).iter().zip(plane.row(y).iter().skip(2));
        let down = plane.row(y - 1)[1..].iter().zip(&plane.row(y + 1)[1..]);
        let results = self.magnitudes[1..].iter_mut().zip(&mut self.angles[1..]);
        for (((left, right), (above, below)), (magnitude, angle)) in across.zip(down).zip(results) {
            let (dx, dy) = (right - left, above - below);
            *magnitude = (dx * dx + dy * dy).sqrt();
            *angle = eighths_of_a_turn(dx, dy);
        }
        for ((histogram, &magnitude), &angle) in self.histograms.iter_mut().zip(&self.magnitudes).zip(&self.angles) {
            let lower = usize::from(angle as u8);
            *histogram = [0.0; BINS];
            let upper_share = magnitude * (angle - lower as f32);
            histogram[lower % BINS] = magnitude - upper_share;
            histogram[(lower + 1) % BINS] = upper_share;
        }
    }
}

/// `atan2` to a tenth of a degree, without branches.
#[inline(always)]
fn eighths_of_a_turn(dx: f32, dy: f32) -> f32 {
    let (x, y) = (dx.abs(), dy.abs());
    let steep = y > x;
    let ratio = if steep { x } else { y } / (if steep { y } else { x } + f32::MIN_POSITIVE);
    let angle = ratio + ratio * (1.0 - ratio) * (0.2447 + 0.0663 * ratio) * (4.0 / PI);
    let angle = if steep { 2.0 - angle } else { angle };
    let angle = if dx < 0.0 { 4.0 - angle } else { angle };
    if dy < 0.0 { 8.0 - angle } else { angle }
}

/// Scales to unit length, clips large values, and scales again, as Lowe does.
fn normalise(descriptor: &mut [f32], cell: f32) {
    let length = |descriptor: &[f32]| descriptor.iter().map(|value| value * value).sum::<f32>().sqrt();
    // A flat window still has gradients of the size of rounding error, which must not be scaled up.
    let ceiling = if length(descriptor) > 1e-6 * cell * cell { CLIP * length(descriptor) } else { 0.0 };
    descriptor.iter_mut().for_each(|value| *value = value.min(ceiling));
    let clipped = length(descriptor).max(f32::MIN_POSITIVE);
    descriptor.iter_mut().for_each(|value| *value /= clipped);
}
