//! Feature maps, and the windows that slide over them.

use std::ops::Range;

use rayon::prelude::*;

use super::buffer::{Arena, Buffer, LINE};

/// About this many pixels are computed together: enough to reuse each weight, and few enough to stay in cache.
const BAND_PIXELS: usize = 96;
/// Fewer values than this are not worth another thread.
const MIN_TASK_VALUES: usize = 8192;

/// The channels of a pixel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Channels {
    pub count: usize,
    /// The number of values from one pixel to the next. Those past `count` are zeros.
    pub stride: usize,
}

impl Channels {
    /// Channels with no gap between pixels, as an image has them.
    pub fn packed(count: usize) -> Self {
        Self { count, stride: count }
    }

    /// Channels that fill whole cache lines, as every convolution writes them.
    pub fn padded(count: usize) -> Self {
        Self { count, stride: count.next_multiple_of(LINE) }
    }

    pub fn is_padded(self) -> bool {
        self == Self::padded(self.count)
    }
}

/// Activations in the order row, column, channel.
pub struct FeatureMap {
    /// The width and the height.
    pub size: [usize; 2],
    pub channels: Channels,
    pub values: Buffer,
}

impl FeatureMap {
    /// A map whose values are all still to be written.
    pub fn new(size: [usize; 2], channels: Channels, arena: &mut Arena) -> Self {
        Self { size, channels, values: arena.take(size[0] * size[1] * channels.stride) }
    }

    #[inline]
    pub fn row_length(&self) -> usize {
        self.size[0] * self.channels.stride
    }

    #[inline]
    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.row_length()..][..self.row_length()]
    }

    /// Has `write` fill bands of rows, on as many threads as are idle.
    pub fn fill_bands(&mut self, write: impl Fn(Range<usize>, &mut [f32]) + Sync) {
        let [width, height] = self.size;
        let rows = height.div_ceil((width * height).div_ceil(BAND_PIXELS));
        self.fill_bands_of(rows, write);
    }

    /// Has `write` fill bands of `rows` rows each, on as many threads as are idle.
    pub fn fill_bands_of(&mut self, rows: usize, write: impl Fn(Range<usize>, &mut [f32]) + Sync) {
        let row_length = self.row_length();
        let bands = self.values.par_chunks_mut(rows * row_length).enumerate();
        bands
            .with_min_len(MIN_TASK_VALUES.div_ceil(rows * row_length))
            .for_each(|(band, out)| write(band * rows..band * rows + out.len() / row_length, out));
    }

    /// The values in the order row, column, channel.
    pub fn channels_last(&self) -> Vec<f32> {
        let mut values = Vec::with_capacity(self.size[0] * self.size[1] * self.channels.count);
        for pixel in self.values.chunks_exact(self.channels.stride) {
            values.extend_from_slice(&pixel[..self.channels.count]);
        }
        values
    }

    /// The values in the order channel, row, column.
    pub fn channels_first(&self) -> Vec<f32> {
        let plane = |channel: usize| self.values[channel..].iter().step_by(self.channels.stride).copied();
        (0..self.channels.count).flat_map(plane).collect()
    }
}

/// The geometry of a convolution or a pooling. Each pair is horizontal, then vertical.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub pad_before: [usize; 2],
    pub pad_after: [usize; 2],
}

impl Window {
    /// The window of a single pixel.
    pub const POINT: Self = Self { kernel: [1; 2], stride: [1; 2], pad_before: [0; 2], pad_after: [0; 2] };

    /// The size of the output, unless the input is smaller than the kernel.
    pub fn output_size(&self, input: [usize; 2]) -> Option<[usize; 2]> {
        let along = |axis: usize| {
            let padded = self.pad_before[axis] + input[axis] + self.pad_after[axis];
            Some(padded.checked_sub(self.kernel[axis])? / self.stride[axis] + 1)
        };
        Some([along(0)?, along(1)?])
    }

    /// The input position that a tap reads for an output position, unless it lies in the padding.
    #[inline(always)]
    pub fn source(&self, axis: usize, output: usize, tap: usize, input: [usize; 2]) -> Option<usize> {
        (output * self.stride[axis] + tap).checked_sub(self.pad_before[axis]).filter(|&at| at < input[axis])
    }
}
