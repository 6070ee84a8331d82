//! The layers that have no weights: each output pixel is a copy, a sum or the maximum of some input pixels.

use std::ops::Range;

use rten_simd::{Isa, SimdOp};

use super::buffer::LINE;
use super::epilogue::Epilogue;
use super::map::{FeatureMap, Window};
use super::simd::dispatch;

/// A layer without weights.
pub enum Resample {
    /// The ranges of columns and of rows to keep, cut off at the map's edges.
    Crop([Range<usize>; 2]),
    /// The sum of the inputs. One that is a single row or column is repeated.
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
                out.fill(0.0);
                for input in inputs {
                    let row = input.row(y.min(input.size[1] - 1));
                    for out in out.chunks_exact_mut(row.len()) {
                        combine(out, row, |sum, value| sum + value);
                    }
                }
            }
            Resample::MaxPool(window) => max_pool(window, input, y, out),
            Resample::Upsample([across, down]) => {
                for (copies, source) in out.chunks_exact_mut(across * pixel).zip(input.row(y / down).chunks(pixel)) {
                    copies.chunks_exact_mut(pixel).for_each(|copy| copy.copy_from_slice(source));
                }
            }
            Resample::GlobalAveragePool => {
                out.fill(0.0);
                for source in input.values.chunks_exact(pixel) {
                    combine(out, source, |sum, value| sum + value);
                }
                out.iter_mut().for_each(|sum| *sum /= (input.size[0] * input.size[1]) as f32);
            }
        }
        if let Some(epilogue) = epilogue {
            epilogue.apply_to_pixels(isa, out, pixel);
        }
    }
}

/// Takes the maximum down the window's rows, and then across its columns.
#[inline(always)]
fn max_pool(window: &Window, input: &FeatureMap, y: usize, out: &mut [f32]) {
    let larger = |a: f32, b: f32| if a > b { a } else { b };
    let pixel = input.channels.stride;
    let padded_width = window.pad_before[0] + input.size[0] + window.pad_after[0];
    let mut maxima = vec![f32::NEG_INFINITY; padded_width * pixel];
    for tap in 0..window.kernel[1] {
        if let Some(row) = window.source(1, y, tap, input.size) {
            combine(&mut maxima[window.pad_before[0] * pixel..][..input.row_length()], input.row(row), larger);
        }
    }
    for (x, out) in out.chunks_exact_mut(pixel).enumerate() {
        let columns = &maxima[x * window.stride[0] * pixel..];
        combine(out, &columns[..pixel], |_, first| first);
        for tap in 1..window.kernel[0] {
            combine(out, &columns[tap * pixel..][..pixel], larger);
        }
    }
}

/// `out = join(out, values)` for slices of one length, a cache line at a time so that even a short one is vectorised.
#[inline(always)]
fn combine(out: &mut [f32], values: &[f32], join: impl Fn(f32, f32) -> f32) {
    let (out_lines, out_rest) = out.as_chunks_mut::<LINE>();
    let (lines, rest) = values.as_chunks::<LINE>();
    for (out, line) in out_lines.iter_mut().zip(lines) {
        *out = std::array::from_fn(|lane| join(out[lane], line[lane]));
    }
    out_rest.iter_mut().zip(rest).for_each(|(out, &value)| *out = join(*out, value));
}
