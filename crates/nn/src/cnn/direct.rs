//! Convolution as a matrix product that reads its windows in place.

use std::ops::Range;

use super::epilogue::Epilogue;
use super::map::{Channels, FeatureMap, Window};
use super::product::{PackedMatrix, Patches, Product};
use super::simd::dispatch;

/// A convolution of any window, in which every output channel reads every input channel.
pub struct Direct {
    pub window: Window,
    weights: PackedMatrix,
}

impl Direct {
    /// `weights` are in the order output, input, row, column.
    pub fn new(window: Window, inputs: Channels, weights: &[f32]) -> Self {
        let taps = window.kernel[0] * window.kernel[1];
        let weight = |row: usize, output: usize| {
            let [tap, input] = [row / inputs.stride, row % inputs.stride];
            if input < inputs.count { weights[(output * inputs.count + input) * taps + tap] } else { 0.0 }
        };
        let outputs = weights.len() / (taps * inputs.count);
        Self { window, weights: PackedMatrix::new(taps * inputs.stride, outputs, weight) }
    }

    pub fn apply(&self, input: &FeatureMap, epilogue: &Epilogue, output: &mut FeatureMap) {
        let Window { kernel, stride, pad_before, pad_after } = self.window;
        let width = output.size[0];
        let pixel_length = input.channels.stride;
        let row_length = (pad_before[0] + input.size[0] + pad_after[0]) * pixel_length;
        output.fill_bands(|rows, out| {
            let padded;
            let values = if [pad_before, pad_after] == [[0; 2]; 2] {
                &input.values[rows.start * stride[1] * row_length..]
            } else {
                padded = self.padded_rows(input, rows.clone(), row_length);
                &padded
            };
            let mut starts = Vec::with_capacity(rows.len() * width);
            for y in 0..rows.len() {
                starts.extend((0..width).map(|x| y * stride[1] * row_length + x * stride[0] * pixel_length));
            }
            let run_length = kernel[0] * pixel_length;
            let patches = Patches { values, starts: &starts, run_length, run_stride: row_length };
            dispatch(Product { patches, weights: &self.weights, epilogue, out });
        });
    }

    /// A copy of the input rows that these output rows read, with the zeros around them.
    fn padded_rows(&self, input: &FeatureMap, rows: Range<usize>, row_length: usize) -> Vec<f32> {
        let count = (rows.len() - 1) * self.window.stride[1] + self.window.kernel[1];
        let left = self.window.pad_before[0] * input.channels.stride;
        let mut padded = Vec::with_capacity(count * row_length);
        for row in 0..count {
            if let Some(y) = self.window.source(1, rows.start, row, input.size) {
                padded.resize(padded.len() + left, 0.0);
                padded.extend_from_slice(input.row(y));
            }
            padded.resize((row + 1) * row_length, 0.0);
        }
        padded
    }
}
