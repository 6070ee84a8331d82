//! Winograd's F(4 x 4, 3 x 3) convolution (Lavin and Gray, 2016), which needs a quarter of the multiplications.
//!
//! A tile of 4 x 4 outputs is `Aᵀ [(G g Gᵀ) ⊙ (Bᵀ d B)] A`, for a filter g and 6 x 6 inputs d. Summed over the input
//! channels, each of the 36 elementwise products is a matrix product with a row for each tile.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};

use super::buffer::Arena;
use super::epilogue::Epilogue;
use super::map::{Channels, FeatureMap, Window};
use super::product::{PackedMatrix, Patches, Product};
use super::simd::dispatch;

const OUTPUT_TILE: usize = 4;
const INPUT_TILE: usize = 6;
const POINTS: usize = INPUT_TILE * INPUT_TILE;
/// The filter transform.
const G: [[f32; 3]; INPUT_TILE] = [
    [1.0 / 4.0, 0.0, 0.0],
    [-1.0 / 6.0, -1.0 / 6.0, -1.0 / 6.0],
    [-1.0 / 6.0, 1.0 / 6.0, -1.0 / 6.0],
    [1.0 / 24.0, 1.0 / 12.0, 1.0 / 6.0],
    [1.0 / 24.0, -1.0 / 12.0, 1.0 / 6.0],
    [0.0, 0.0, 1.0],
];

/// A convolution with a window of 3 x 3 and a stride of 1.
pub struct Winograd {
    pub window: Window,
    /// The transformed filters: a matrix for each point of a tile.
    weights: Vec<PackedMatrix>,
}

impl Winograd {
    /// Whether it is the faster way. With few channels the transforms cost more than they save, and with many, reading
    /// four times the weights does.
    pub fn suits(window: Window, inputs: usize, outputs: usize) -> bool {
        window.kernel == [3, 3] && window.stride == [1, 1] && inputs.min(outputs) >= 16 && inputs * outputs <= 1 << 16
    }

    /// `weights` are in the order output, input, row, column.
    pub fn new(window: Window, inputs: Channels, weights: &[f32]) -> Self {
        let (filters, _) = weights.as_chunks::<9>();
        let transform = |point: usize| {
            let factors: [f32; 9] =
                std::array::from_fn(|tap| G[point / INPUT_TILE][tap / 3] * G[point % INPUT_TILE][tap % 3]);
            PackedMatrix::new(inputs.count, filters.len() / inputs.count, |input, output| {
                filters[output * inputs.count + input].iter().zip(factors).map(|(tap, factor)| tap * factor).sum()
            })
        };
        Self { window, weights: (0..POINTS).map(transform).collect() }
    }

    pub fn apply(&self, input: &FeatureMap, epilogue: &Epilogue, output: &mut FeatureMap, arena: &mut Arena) {
        let [across, down] = output.size.map(|side| side.div_ceil(OUTPUT_TILE));
        let tiles = across * down;

        // In the order tile, point, channel.
        let tile_length = POINTS * input.channels.stride;
        let mut transformed = arena.take(tiles * tile_length);
        let zeros = &vec![0.0; input.channels.stride];
        transformed.par_chunks_mut(tile_length).enumerate().for_each(|(tile, out)| {
            let corner = [tile % across, tile / across].map(|index| index * OUTPUT_TILE);
            dispatch(InputTransform { window: self.window, input, zeros, corner, out });
        });

        // In the order point, tile, channel.
        let channels = output.channels.stride;
        let mut products = arena.take(POINTS * tiles * channels);
        let starts: Vec<usize> = (0..tiles).map(|tile| tile * tile_length).collect();
        let identity = &Epilogue::identity(channels);
        products.par_chunks_mut(tiles * channels).zip(&self.weights).enumerate().for_each(|(point, (out, weights))| {
            let values = &transformed[point * input.channels.stride..];
            let patches = Patches { values, starts: &starts, run_length: input.channels.count, run_stride: 0 };
            dispatch(Product { patches, weights, epilogue: identity, out });
        });

        let width = output.size[0];
        output.fill_bands_of(OUTPUT_TILE, |rows, out| {
            let products = &products[rows.start / OUTPUT_TILE * across * channels..];
            dispatch(OutputTransform { products, point_stride: tiles * channels, epilogue, width, channels, out });
        });
        arena.give_back(transformed);
        arena.give_back(products);
    }
}

/// `Bᵀ d B` for one tile.
struct InputTransform<'a> {
    window: Window,
    input: &'a FeatureMap,
    /// A pixel of the padding.
    zeros: &'a [f32],
    /// The tile's first output position.
    corner: [usize; 2],
    out: &'a mut [f32],
}

impl SimdOp for InputTransform<'_> {
    type Output = ();

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops of a constant length are unrolled")]
    fn eval<I: Isa>(self, isa: I) {
        let Self { window, input, zeros, corner, out } = self;
        let ops = isa.f32();
        let channels = zeros.len();
        let mut pixels = [[zeros; INPUT_TILE]; INPUT_TILE];
        for y in 0..INPUT_TILE {
            let Some(row) = window.source(1, corner[1], y, input.size).map(|row| input.row(row)) else { continue };
            for x in 0..INPUT_TILE {
                if let Some(column) = window.source(0, corner[0], x, input.size) {
                    pixels[y][x] = &row[column * channels..][..channels];
                }
            }
        }
        for channel in (0..channels).step_by(ops.len()) {
            let mut columns = [[ops.zero(); INPUT_TILE]; INPUT_TILE];
            for y in 0..INPUT_TILE {
                let mut row = [ops.zero(); INPUT_TILE];
                for x in 0..INPUT_TILE {
                    row[x] = ops.load(&pixels[y][x][channel..]);
                }
                let row = b_transposed(isa, row);
                for x in 0..INPUT_TILE {
                    columns[x][y] = row[x];
                }
            }
            for x in 0..INPUT_TILE {
                let column = b_transposed(isa, columns[x]);
                for y in 0..INPUT_TILE {
                    ops.store(column[y], &mut out[(y * INPUT_TILE + x) * channels + channel..]);
                }
            }
        }
    }
}

/// `Aᵀ m A` and the epilogue, for one row of tiles.
struct OutputTransform<'a> {
    /// The products from the row's first tile on.
    products: &'a [f32],
    point_stride: usize,
    epilogue: &'a Epilogue,
    width: usize,
    channels: usize,
    out: &'a mut [f32],
}

impl SimdOp for OutputTransform<'_> {
    type Output = ();

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "loops of a constant length are unrolled")]
    fn eval<I: Isa>(self, isa: I) {
        let Self { products, point_stride, epilogue, width, channels, out } = self;
        let ops = isa.f32();
        let height = out.len() / (width * channels);
        for (tile, left) in (0..width).step_by(OUTPUT_TILE).enumerate() {
            for channel in (0..channels).step_by(ops.len()) {
                let products = &products[tile * channels + channel..];
                let mut columns = [[ops.zero(); INPUT_TILE]; OUTPUT_TILE];
                for y in 0..INPUT_TILE {
                    let mut row = [ops.zero(); INPUT_TILE];
                    for x in 0..INPUT_TILE {
                        row[x] = ops.load(&products[(y * INPUT_TILE + x) * point_stride..]);
                    }
                    let row = a_transposed(isa, row);
                    for x in 0..OUTPUT_TILE {
                        columns[x][y] = row[x];
                    }
                }
                let registers = epilogue.load(isa, channel);
                for x in 0..OUTPUT_TILE.min(width - left) {
                    let column = a_transposed(isa, columns[x]);
                    for y in 0..OUTPUT_TILE.min(height) {
                        ops.store(registers.apply(column[y]), &mut out[(y * width + left + x) * channels + channel..]);
                    }
                }
            }
        }
    }
}

/// `Bᵀ d`.
#[inline(always)]
fn b_transposed<I: Isa>(isa: I, d: [I::F32; INPUT_TILE]) -> [I::F32; INPUT_TILE] {
    let ops = isa.f32();
    let even_of_one = axpy(isa, -4.0, d[2], d[4]);
    let odd_of_one = axpy(isa, -4.0, d[1], d[3]);
    let even_of_two = ops.sub(d[4], d[2]);
    let odd_of_two = ops.sub(d[3], d[1]);
    [
        axpy(isa, 4.0, d[0], axpy(isa, -5.0, d[2], d[4])),
        ops.add(even_of_one, odd_of_one),
        ops.sub(even_of_one, odd_of_one),
        axpy(isa, 2.0, odd_of_two, even_of_two),
        axpy(isa, -2.0, odd_of_two, even_of_two),
        axpy(isa, 4.0, d[1], axpy(isa, -5.0, d[3], d[5])),
    ]
}

/// `Aᵀ m`.
#[inline(always)]
fn a_transposed<I: Isa>(isa: I, m: [I::F32; INPUT_TILE]) -> [I::F32; OUTPUT_TILE] {
    let ops = isa.f32();
    let sums = [ops.add(m[1], m[2]), ops.add(m[3], m[4])];
    let differences = [ops.sub(m[1], m[2]), ops.sub(m[3], m[4])];
    [
        ops.add(m[0], ops.add(sums[0], sums[1])),
        axpy(isa, 2.0, differences[1], differences[0]),
        axpy(isa, 4.0, sums[1], sums[0]),
        ops.add(m[5], axpy(isa, 8.0, differences[1], differences[0])),
    ]
}

/// `a x + y`.
#[inline(always)]
fn axpy<I: Isa>(isa: I, a: f32, x: I::F32, y: I::F32) -> I::F32 {
    isa.f32().mul_add(isa.f32().splat(a), x, y)
}
