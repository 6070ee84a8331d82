//! One channel of f32 values.

use crosspose_linalg::axpy;
use fast_image_resize::pixels::F32;

use crate::resize::{Filter, resize};

/// One channel, row after row.
#[derive(Debug, Clone, PartialEq)]
pub struct Plane {
    values: Vec<f32>,
    width: usize,
}

impl Plane {
    /// A plane from its values, row after row.
    ///
    /// # Panics
    /// If `values` is not one or more rows of `width`.
    pub fn new(values: Vec<f32>, width: usize) -> Self {
        assert!(!values.is_empty() && values.len().is_multiple_of(width));
        Self { values, width }
    }

    /// The width and height.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.values.len() / self.width]
    }

    /// Every value, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub(crate) fn into_values(self) -> Vec<f32> {
        self.values
    }

    pub(crate) fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.width..][..self.width]
    }

    pub(crate) fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self { values: self.values.iter().map(|&value| change(value)).collect(), width: self.width }
    }

    pub(crate) fn zip(&self, other: &Self, join: impl Fn(f32, f32) -> f32) -> Self {
        Self { values: self.values.iter().zip(&other.values).map(|(&a, &b)| join(a, b)).collect(), width: self.width }
    }

    pub(crate) fn mean(&self) -> f32 {
        (self.values.iter().map(|&value| f64::from(value)).sum::<f64>() / self.values.len() as f64) as f32
    }

    pub(crate) fn resized(&self, size: [usize; 2]) -> Self {
        let mut values = vec![0.0f32; size[0] * size[1]];
        resize::<F32>(
            bytemuck::cast_slice(&self.values),
            self.size(),
            bytemuck::cast_slice_mut(&mut values),
            size,
            Filter::Bilinear,
        );
        Self { values, width: size[0] }
    }

    /// The value at a point by bilinear interpolation, with the edge repeated outside.
    pub(crate) fn sample(&self, [x, y]: [f64; 2]) -> f32 {
        let neighbours = |position: f64, size: usize| {
            let position = position.clamp(0.0, (size - 1) as f64);
            (position as usize, (position as usize + 1).min(size - 1), position.fract() as f32)
        };
        let (left, right, dx) = neighbours(x, self.width);
        let (top, bottom, dy) = neighbours(y, self.size()[1]);
        let along = |row: &[f32]| row[left] + dx * (row[right] - row[left]);
        along(self.row(top)) + dy * (along(self.row(bottom)) - along(self.row(top)))
    }

    /// A Gaussian blur out to four deviations, mirrored about the edge pixels.
    #[inline(always)]
    pub(crate) fn blurred(&self, sigma: f32) -> Self {
        let [width, height] = self.size();
        let radius = (4.0 * sigma).round() as usize;
        let kernel: Vec<f32> =
            (0..=2 * radius).map(|i| (-0.5 * ((i as f32 - radius as f32) / sigma).powi(2)).exp()).collect();
        let total: f32 = kernel.iter().sum();
        let mirror = |shifted: usize, size: usize| {
            let period = (2 * size - 2).max(1);
            let position = shifted.abs_diff(radius) % period;
            position.min(period - position)
        };
        let mut values = vec![0.0; width * height];
        let mut padded = vec![0.0; width + 2 * radius];
        for (y, out) in values.chunks_exact_mut(width).enumerate() {
            padded.fill(0.0);
            for (tap, weight) in kernel.iter().enumerate() {
                axpy(&mut padded[radius..], weight / total, self.row(mirror(y + tap, height)));
            }
            for x in (0..radius).chain(radius + width..padded.len()) {
                padded[x] = padded[radius + mirror(x, width)];
            }
            for (tap, weight) in kernel.iter().enumerate() {
                axpy(out, weight / total, &padded[tap..]);
            }
        }
        Self { values, width }
    }
}
