//! The layers that have no weights: each output pixel is a copy, a sum or the maximum of some input pixels.

use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::epilogue::Epilogue;
use super::map::{FeatureMap, Window};
use super::simd::dispatch;

/// A layer without weights. All but `Crop` need padded channels.
pub enum Resample {
    /// The ranges of columns and of rows to keep, cut off at the map's edges.
    Crop([Range<usize>; 2]),
    /// The sum of two inputs. One that is a single row or column is repeated.
    Add,
    MaxPool(Window),
    /// Repeats each pixel so many times across and down.
    Upsample([usize; 2]),
    GlobalAveragePool,
}

impl Resample {
    /// The layer that changes nothing, and only carries an epilogue.
    pub const COPY: Self = Self::Crop([0..usize::MAX, 0..usize::MAX]);

    /// The size of the output, if the inputs' sizes allow one.
    pub fn output_size(&self, inputs: &[&FeatureMap]) -> Option<[usize; 2]> {
        let size = inputs[0].size;
        let along = |axis: usize| match self {
            Self::Crop(ranges) => ranges[axis].end.min(size[axis]).checked_sub(ranges[axis].start),
            Self::Add => {
                let longest = inputs.iter().map(|input| input.size[axis]).max()?;
                inputs.iter().all(|input| [1, longest].contains(&input.size[axis])).then_some(longest)
            }
            Self::MaxPool(window) => Some(window.output_size(size)?[axis]),
            Self::Upsample(factors) => Some(size[axis] * factors[axis]),
            Self::GlobalAveragePool => Some(1),
        };
        Some([along(0)?, along(1)?]).filter(|size| !size.contains(&0))
    }

    pub fn apply(&self, inputs: &[&FeatureMap], epilogue: &Epilogue, output: &mut FeatureMap) {
        let row_length = output.row_length();
        let epilogue = Some(epilogue).filter(|epilogue| !epilogue.is_identity());
        output.fill_bands(|rows, out| {
            for (y, out) in rows.zip(out.chunks_exact_mut(row_length)) {
                dispatch(Row { layer: self, inputs, epilogue, y, out });
            }
        });
    }
}

/// The computation of one output row.
struct Row<'a> {
    layer: &'a Resample,
    inputs: &'a [&'a FeatureMap],
    epilogue: Option<&'a Epilogue>,
    y: usize,
    out: &'a mut [f32],
}

impl SimdOp for Row<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { layer, inputs, epilogue, y, out } = self;
        let input = inputs[0];
        let pixel = input.channels.stride;
        match layer {
            Resample::Crop([columns, rows]) => {
                out.copy_from_slice(&input.row(rows.start + y)[columns.start * pixel..][..out.len()]);
            }
            Resample::Add => {
                let rows = [inputs[0], inputs[1]].map(|input| input.row(y.min(input.size[1] - 1)));
                for out in out.chunks_exact_mut(rows[0].len()) {
                    out.copy_from_slice(rows[0]);
                }
                for out in out.chunks_exact_mut(rows[1].len()) {
                    add(isa, out, rows[1]);
                }
            }
            Resample::MaxPool(window) => max_pool(isa, window, input, y, out),
            Resample::Upsample([across, down]) => {
                for (copies, source) in out.chunks_exact_mut(across * pixel).zip(input.row(y / down).chunks(pixel)) {
                    copies.chunks_exact_mut(pixel).for_each(|copy| copy.copy_from_slice(source));
                }
            }
            Resample::GlobalAveragePool => {
                out.fill(0.0);
                for source in input.values.chunks_exact(pixel) {
                    add(isa, out, source);
                }
                out.iter_mut().for_each(|sum| *sum /= (input.size[0] * input.size[1]) as f32);
            }
        }
        if let Some(epilogue) = epilogue {
            epilogue.apply_to_pixels(isa, out, pixel);
        }
    }
}

/// `sums += terms`, for slices of whole registers.
#[inline(always)]
fn add<I: Isa>(isa: I, sums: &mut [f32], terms: &[f32]) {
    let ops = isa.f32();
    for (sum, term) in sums.chunks_exact_mut(ops.len()).zip(terms.chunks_exact(ops.len())) {
        ops.store(ops.add(ops.load(sum), ops.load(term)), sum);
    }
}

#[inline(always)]
fn max_pool<I: Isa>(isa: I, window: &Window, input: &FeatureMap, y: usize, out: &mut [f32]) {
    let ops = isa.f32();
    let pixel = input.channels.stride;
    let rows = (0..window.kernel[1]).filter_map(|tap| window.source(1, y, tap, input.size));
    let rows: Vec<&[f32]> = rows.map(|row| input.row(row)).collect();
    for (x, out) in out.chunks_exact_mut(pixel).enumerate() {
        let left = x * window.stride[0];
        let first = left.saturating_sub(window.pad_before[0]);
        let end = (left + window.kernel[0]).saturating_sub(window.pad_before[0]).min(input.size[0]);
        for (vector, out) in out.chunks_exact_mut(ops.len()).enumerate() {
            let mut maximum = ops.splat(f32::NEG_INFINITY);
            for row in &rows {
                for column in first..end {
                    maximum = ops.max(maximum, ops.load(&row[column * pixel + vector * ops.len()..]));
                }
            }
            ops.store(maximum, out);
        }
    }
}
