//! A matrix that many rows are multiplied by, as in a network's layer.
//!
//! Processors multiply 16-bit integers twice as fast as f32. Each row and each column is scaled to the greatest length
//! at which, by Cauchy-Schwarz, their dot product fits in 32 bits. That loses about as much as half precision does.

use crosspose_linalg::{MatMut, product_f32};
use pulp::{Arch, Simd, WithSimd};

use crate::compact::nearest_whole;
use crate::euclidean::squared_norm;
use crate::kernel::Kernel;
use crate::vectors::{Rows, Vectors};

/// Outputs that are stored and summed together.
pub(crate) const PANEL: usize = 16;
/// Rows that share each load of a panel.
pub(crate) const BAND: usize = 6;
/// The root of 2³¹, less what rounding can add to the length of [`MAX_INPUTS`] values, and a margin.
const LENGTH: f32 = 46_200.0;
const MAX_INPUTS: usize = 1 << 14;

/// Two consecutive values of one vector.
pub(crate) type Pair = [i16; 2];

/// A linear map that gives up precision for speed: a dot product is off by under `3.2e-5 √inputs` of the product of
/// the two lengths, and usually by about `1e-5` of it. That holds for lengths of 0, and from 1e-18 to 1e18.
#[derive(Debug, Clone)]
pub struct Dense {
    outputs: usize,
    weights: Weights,
}

#[derive(Debug, Clone)]
enum Weights {
    Whole(Kernel, Rounded<PANEL>),
    /// A row for each input.
    Float(Vectors),
}

/// Vectors in groups of `N`, whose pairs alternate.
#[derive(Debug, Clone)]
pub(crate) struct Rounded<const N: usize> {
    width: usize,
    pairs: Vec<[Pair; N]>,
    scales: Vec<[f32; N]>,
}

impl Dense {
    /// `weights` has a row for each output.
    pub fn new(weights: Rows<'_>) -> Self {
        Self::with_kernel(weights, Kernel::available().next())
    }

    /// With these instructions, which all give the same answers, or, given none, in f32.
    pub fn with_kernel(weights: Rows<'_>, kernel: Option<Kernel>) -> Self {
        let outputs = weights.len();
        let weights = match kernel.filter(|_| weights.width() <= MAX_INPUTS) {
            Some(kernel) => Weights::Whole(kernel, Rounded::new(weights)),
            None => {
                let columns = (0..weights.width()).flat_map(|input| weights.iter().map(move |row| row[input]));
                Weights::Float(Vectors::new(columns.collect(), outputs))
            }
        };
        Self { outputs, weights }
    }

    /// Writes the outputs of one row after another, on the calling thread.
    pub fn apply(&self, rows: Rows<'_>, out: &mut [f32]) {
        assert_eq!(out.len(), rows.len() * self.outputs);
        match &self.weights {
            Weights::Whole(kernel, columns) => {
                assert_eq!(rows.width(), columns.width);
                kernel.multiply(&Rounded::new(rows), columns, out, self.outputs);
            }
            Weights::Float(weights) => {
                let out = MatMut::from_row_major_slice_mut(out, rows.len(), self.outputs);
                product_f32(out, rows.matrix(), weights.rows().matrix());
            }
        }
    }
}

impl<const N: usize> Rounded<N> {
    fn new(rows: Rows<'_>) -> Self {
        let (width, groups) = (rows.width(), rows.len().div_ceil(N));
        let mut rounded =
            Self { width, pairs: vec![[[0; 2]; N]; groups * width.div_ceil(2)], scales: vec![[0.0; N]; groups] };
        Arch::new().dispatch(Round(rows, &mut rounded));
        rounded
    }

    /// Each group's pairs, with its scales.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    #[inline]
    pub fn groups(&self) -> impl ExactSizeIterator<Item = (&[[Pair; N]], &[f32; N])> {
        self.pairs.chunks_exact(self.width.div_ceil(2)).zip(&self.scales)
    }
}

/// Compiles the rounding for the processor at hand.
struct Round<'a, const N: usize>(Rows<'a>, &'a mut Rounded<N>);

impl<const N: usize> WithSimd for Round<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(rows, rounded) = self;
        let mut whole = vec![[0; 2]; rows.width().div_ceil(2)];
        for (index, row) in rows.iter().enumerate() {
            let largest = f32::from_bits(row.iter().fold(0, |largest, value| value.abs().to_bits().max(largest)));
            let scale = (squared_norm(row).sqrt() / LENGTH).max(largest / 32_766.0).max(f32::MIN_POSITIVE);
            let inverse = scale.recip();
            whole.as_flattened_mut().iter_mut().zip(row).for_each(|(q, x)| *q = nearest_whole(x * inverse) as i16);
            let group = &mut rounded.pairs[index / N * whole.len()..];
            group.iter_mut().zip(&whole).for_each(|(step, pair)| step[index % N] = *pair);
            rounded.scales[index / N][index % N] = scale;
        }
    }
}
