//! Vectors as 16-bit integers with a scale each, laid out for the kernels.

use crosspose_linalg::{Rows, round_to_low_bits, squared_norm};
use pulp::{Arch, Simd, WithSimd};

/// The number of outputs that are stored and summed together.
pub(super) const PANEL: usize = 16;
/// The number of rows that share each load of a panel.
pub(super) const BAND: usize = 6;
pub(super) const MAX_INPUTS: usize = 1 << 14;
/// The root of 2³¹, less what rounding can add to the length of [`MAX_INPUTS`] values, and a margin.
const MAX_LENGTH: f32 = 46_200.0;
const MAX_VALUE: f32 = 32_766.0;

/// Two consecutive values of one vector.
pub(super) type Pair = [i16; 2];

/// Vectors in groups of `N`, whose pairs are interleaved.
#[derive(Debug, Clone)]
pub(super) struct Quantised<const N: usize> {
    width: usize,
    pairs: Vec<[Pair; N]>,
    scales: Vec<[f32; N]>,
}

impl<const N: usize> Quantised<N> {
    pub fn new(rows: Rows<'_>) -> Self {
        Arch::new().dispatch(Quantise(rows))
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Each group's pairs, with its scales.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    #[inline]
    pub fn groups(&self) -> impl ExactSizeIterator<Item = (&[[Pair; N]], &[f32; N])> {
        self.pairs.chunks_exact(self.width.div_ceil(2)).zip(&self.scales)
    }
}

/// Compiles the quantisation for the processor at hand.
struct Quantise<'a, const N: usize>(Rows<'a>);

impl<const N: usize> WithSimd for Quantise<'_, N> {
    type Output = Quantised<N>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> Quantised<N> {
        let Self(rows) = self;
        let groups = rows.len().div_ceil(N);
        let mut row_pairs = vec![[0; 2]; rows.width().div_ceil(2)];
        let mut pairs = vec![[[0; 2]; N]; groups * row_pairs.len()];
        let mut scales = vec![[0.0; N]; groups];
        for (index, row) in rows.iter().enumerate() {
            let largest = f32::from_bits(row.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)));
            let scale = (squared_norm(row).sqrt() / MAX_LENGTH).max(largest / MAX_VALUE).max(f32::MIN_POSITIVE);
            let inverse = scale.recip();
            for (integer, value) in row_pairs.as_flattened_mut().iter_mut().zip(row) {
                *integer = round_to_low_bits(value * inverse) as i16;
            }
            let group = &mut pairs[index / N * row_pairs.len()..];
            group.iter_mut().zip(&row_pairs).for_each(|(interleaved, pair)| interleaved[index % N] = *pair);
            scales[index / N][index % N] = scale;
        }
        Quantised { width: rows.width(), pairs, scales }
    }
}
