//! Convolution of each channel by itself.

use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::buffer::Buffer;
use super::epilogue::Epilogue;
use super::map::{Channels, FeatureMap, Window};
use super::simd::dispatch;

/// A depthwise convolution of a map whose channels are padded.
pub struct Depthwise {
    pub window: Window,
    /// A pixel of weights for each tap, row after row.
    weights: Buffer,
}

impl Depthwise {
    /// `weights` are in the order channel, row, column.
    pub fn new(window: Window, channels: Channels, weights: &[f32]) -> Self {
        let taps = window.kernel[0] * window.kernel[1];
        let mut by_tap = Buffer::zeros(taps * channels.stride);
        for (index, &weight) in weights.iter().enumerate() {
            by_tap[index % taps * channels.stride + index / taps] = weight;
        }
        Self { window, weights: by_tap }
    }

    pub fn apply(&self, input: &FeatureMap, epilogue: &Epilogue, output: &mut FeatureMap) {
        let width = output.size[0];
        let zeros = &vec![0.0; input.row_length()];
        output.fill_bands(|rows, out| dispatch(Band { layer: self, input, zeros, epilogue, width, rows, out }));
    }
}

/// The computation of some output rows.
struct Band<'a> {
    layer: &'a Depthwise,
    input: &'a FeatureMap,
    /// A row of the padding.
    zeros: &'a [f32],
    epilogue: &'a Epilogue,
    width: usize,
    rows: Range<usize>,
    out: &'a mut [f32],
}

impl SimdOp for Band<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(mut self, isa: I) {
        let bands = std::mem::take(&mut self.out).chunks_exact_mut(self.width * self.input.channels.stride);
        for (y, out) in self.rows.clone().zip(bands) {
            match self.layer.window {
                Window { kernel: [3, 3], stride: [1, _], pad_before: [1, _], pad_after: [1, _] } => {
                    self.three_by_three::<I, 1>(isa, y, out);
                }
                Window { kernel: [3, 3], stride: [2, _], pad_before: [1, _], pad_after: [1, _] } => {
                    self.three_by_three::<I, 2>(isa, y, out);
                }
                _ => self.any_window(isa, y, out),
            }
        }
    }
}

impl Band<'_> {
    /// The input row that a row of taps reads for output row `y`.
    #[inline(always)]
    fn source_row(&self, y: usize, tap: usize) -> &[f32] {
        let source = self.layer.window.source(1, y, tap, self.input.size);
        &source.map_or(self.zeros, |row| self.input.row(row))[..self.zeros.len()]
    }

    /// Slides along the row with the weights in registers, and loads each input value once.
    #[inline(always)]
    fn three_by_three<I: Isa, const STRIDE: usize>(&self, isa: I, y: usize, out: &mut [f32]) {
        let ops = isa.f32();
        let pixel = self.input.channels.stride;
        let rows = [self.source_row(y, 0), self.source_row(y, 1), self.source_row(y, 2)];
        for channel in (0..pixel).step_by(ops.len()) {
            let registers = self.epilogue.load(isa, channel);
            let mut weights = [[ops.zero(); 3]; 3];
            for tap in 0..9 {
                weights[tap % 3][tap / 3] = ops.load(&self.layer.weights[tap * pixel + channel..]);
            }
            let mut left = [ops.zero(); 3];
            let mut middle = load_column(isa, rows, channel);
            for x in 0..self.width {
                let right = load_column(isa, rows, (x * STRIDE + 1) * pixel + channel);
                let mut sum = ops.zero();
                for row in 0..3 {
                    sum = ops.mul_add(left[row], weights[0][row], sum);
                    sum = ops.mul_add(middle[row], weights[1][row], sum);
                    sum = ops.mul_add(right[row], weights[2][row], sum);
                }
                ops.store(registers.apply(sum), &mut out[x * pixel + channel..]);
                if STRIDE == 1 {
                    left = middle;
                    middle = right;
                } else {
                    left = right;
                    middle = load_column(isa, rows, (x * STRIDE + 2) * pixel + channel);
                }
            }
        }
    }

    #[inline(always)]
    fn any_window<I: Isa>(&self, isa: I, y: usize, out: &mut [f32]) {
        let ops = isa.f32();
        let window = self.layer.window;
        let pixel = self.input.channels.stride;
        out.fill(0.0);
        for (tap, weights) in self.layer.weights.chunks_exact(pixel).enumerate() {
            let row = self.source_row(y, tap / window.kernel[0]);
            for (x, sums) in out.chunks_exact_mut(pixel).enumerate() {
                let Some(source) = window.source(0, x, tap % window.kernel[0], self.input.size) else { continue };
                let terms = row[source * pixel..].chunks_exact(ops.len()).zip(weights.chunks_exact(ops.len()));
                for (sum, (value, weight)) in sums.chunks_exact_mut(ops.len()).zip(terms) {
                    ops.store(ops.mul_add(ops.load(value), ops.load(weight), ops.load(sum)), sum);
                }
            }
        }
        self.epilogue.apply_to_pixels(isa, out, pixel);
    }
}

/// A register from each of three rows of one length, or zeros past their end.
#[inline(always)]
fn load_column<I: Isa>(isa: I, [top, middle, bottom]: [&[f32]; 3], offset: usize) -> [I::F32; 3] {
    let ops = isa.f32();
    let range = offset..offset + ops.len();
    match (top.get(range.clone()), middle.get(range.clone()), bottom.get(range)) {
        (Some(top), Some(middle), Some(bottom)) => [ops.load(top), ops.load(middle), ops.load(bottom)],
        _ => [ops.zero(); 3],
    }
}
