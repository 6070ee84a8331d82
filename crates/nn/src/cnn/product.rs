//! The matrix product at the heart of a convolution: a row for each pixel, and a column for each output channel.

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::buffer::{Buffer, LINE};
use super::epilogue::Epilogue;
use super::simd::lanes;

/// A panel of more values than this would not stay in the second-level cache.
const MAX_PANEL_VALUES: usize = 1 << 17;

/// Weights in panels of a few registers' width, each stored row after row.
pub struct PackedMatrix {
    rows: usize,
    /// The number of columns, with the zeros that fill the last cache line.
    columns: usize,
    panel_width: usize,
    values: Buffer,
}

impl PackedMatrix {
    pub fn new(rows: usize, columns: usize, weight: impl Fn(usize, usize) -> f32) -> Self {
        let padded = columns.next_multiple_of(LINE);
        // Only AVX-512 has the registers for more than one cache line of sums a pixel.
        let fits = |&width: &usize| lanes() == LINE && padded.is_multiple_of(width) && rows * width <= MAX_PANEL_VALUES;
        let panel_width = [4 * LINE, 2 * LINE].into_iter().find(fits).unwrap_or(LINE);
        let mut values = Buffer::zeros(rows * padded);
        for (panel, first) in values.chunks_exact_mut(rows * panel_width).zip((0..).step_by(panel_width)) {
            for (row, values) in panel.chunks_exact_mut(panel_width).enumerate() {
                values.iter_mut().zip(first..columns).for_each(|(value, column)| *value = weight(row, column));
            }
        }
        Self { rows, columns: padded, panel_width, values }
    }
}

/// The left factor of a product, read in place. Each of its rows is some runs of consecutive values, as the rows of a
/// window are in a feature map.
#[derive(Clone, Copy)]
pub struct Patches<'a> {
    pub values: &'a [f32],
    /// Where each row's first run starts.
    pub starts: &'a [usize],
    pub run_length: usize,
    /// The distance from one run's start to the next's.
    pub run_stride: usize,
}

/// `out = epilogue(patches * weights)`.
pub struct Product<'a> {
    pub patches: Patches<'a>,
    pub weights: &'a PackedMatrix,
    pub epilogue: &'a Epilogue,
    pub out: &'a mut [f32],
}

impl SimdOp for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        match self.weights.panel_width / isa.f32().len() {
            1 => self.multiply::<I, 8, 1>(isa),
            2 => self.multiply::<I, 6, 2>(isa),
            _ => self.multiply::<I, 6, 4>(isa),
        }
    }
}

impl Product<'_> {
    /// Works in tiles of `PIXELS` rows by `VECTORS` registers, whose sums never leave the registers.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops of a constant length are unrolled")]
    fn multiply<I: Isa, const PIXELS: usize, const VECTORS: usize>(self, isa: I) {
        let Self { patches: Patches { values, starts, run_length, run_stride }, weights, epilogue, out } = self;
        let ops = isa.f32();
        let width = VECTORS * ops.len();
        let runs = weights.rows / run_length;
        for (panel, column) in weights.values.chunks_exact(weights.rows * width).zip((0..).step_by(width)) {
            for (starts, out) in starts.chunks(PIXELS).zip(out.chunks_mut(PIXELS * weights.columns)) {
                let mut sums = [[ops.zero(); VECTORS]; PIXELS];
                for run in 0..runs {
                    let mut inputs = [&values[..run_length]; PIXELS];
                    for pixel in 0..PIXELS {
                        // A last tile that is short repeats a pixel.
                        let start = starts[pixel.min(starts.len() - 1)];
                        inputs[pixel] = &values[start + run * run_stride..][..run_length];
                    }
                    let rows = panel[run * run_length * width..].chunks_exact(width);
                    for (index, row) in (0..run_length).zip(rows) {
                        for pixel in 0..PIXELS {
                            let input = ops.splat(inputs[pixel][index]);
                            for vector in 0..VECTORS {
                                let weight = ops.load(&row[vector * ops.len()..]);
                                sums[pixel][vector] = ops.mul_add(input, weight, sums[pixel][vector]);
                            }
                        }
                    }
                }
                for vector in 0..VECTORS {
                    let registers = epilogue.load(isa, column + vector * ops.len());
                    for pixel in 0..PIXELS {
                        sums[pixel][vector] = registers.apply(sums[pixel][vector]);
                    }
                }
                for pixel in 0..PIXELS {
                    if pixel < starts.len() {
                        let out = &mut out[pixel * weights.columns + column..][..width];
                        for vector in 0..VECTORS {
                            ops.store(sums[pixel][vector], &mut out[vector * ops.len()..]);
                        }
                    }
                }
            }
        }
    }
}
