//! The layers of a vision transformer. Activations are a row for each token.

use crosspose_linalg::{MatMut, MatRef, Rows, axpy, product_f32};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use crate::dense::Dense;

/// The number of values in a token.
pub(super) const WIDTH: usize = 384;
const HEADS: usize = 6;
pub(super) const HEAD_WIDTH: usize = WIDTH / HEADS;
const EPSILON: f32 = 1e-6;

pub(super) struct Linear {
    weights: Dense,
    inputs: usize,
    bias: Vec<f32>,
}

impl Linear {
    /// From PyTorch's layout, a row for each output, with each output multiplied by `scale`.
    pub fn new(mut weights: Vec<f32>, mut bias: Vec<f32>, scale: impl Fn(usize) -> f32) -> Self {
        let inputs = weights.len() / bias.len();
        for (output, (row, bias)) in weights.chunks_exact_mut(inputs).zip(&mut bias).enumerate() {
            let scale = scale(output);
            row.iter_mut().for_each(|value| *value *= scale);
            *bias *= scale;
        }
        Self { weights: Dense::new(Rows::new(&weights, inputs)), inputs, bias }
    }

    pub fn apply<'a>(&self, x: &[f32], buffer: &'a mut Vec<f32>) -> &'a mut [f32] {
        let x = Rows::new(x, self.inputs);
        let outputs = self.bias.len();
        let y = resized(buffer, x.len() * outputs);
        self.weights.apply(x, y);
        y.chunks_exact_mut(outputs).for_each(|row| axpy(row, 1.0, &self.bias));
        y
    }
}

/// The first `length` values of a buffer that only ever grows.
fn resized(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize(length.max(buffer.len()), 0.0);
    &mut buffer[..length]
}

pub(super) struct LayerNorm {
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

impl LayerNorm {
    pub fn apply<'a>(&self, x: &[f32], buffer: &'a mut Vec<f32>) -> &'a mut [f32] {
        let y = resized(buffer, x.len());
        y.copy_from_slice(x);
        for row in y.as_chunks_mut::<WIDTH>().0 {
            let mean = Sum::new(row).dispatch() / WIDTH as f32;
            let scale = (SumSquareSub::new(row, mean).dispatch() / WIDTH as f32 + EPSILON).sqrt().recip();
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale,
                element_scale: Some(&self.weight),
                element_bias: Some(&self.bias),
                bias: 0.0,
            };
            Normalize::new_mut(row, options).dispatch();
        }
        y
    }
}

/// Buffers that every block reuses.
#[derive(Default)]
pub(super) struct Scratch {
    normed: Vec<f32>,
    queries: Vec<f32>,
    /// The keys and values, and later the MLP's hidden layer.
    hidden: Vec<f32>,
    scores: Vec<f32>,
}

/// Attention and an MLP, each added to its input. The layer scales are folded into the weights.
pub(super) struct Block {
    pub norm1: LayerNorm,
    pub query: Linear,
    /// Keys, then values.
    pub key_value: Linear,
    pub attention_output: Linear,
    pub norm2: LayerNorm,
    pub fc1: Linear,
    pub fc2: Linear,
}

impl Block {
    /// Updates the first `wanted` tokens, which attend to all of them.
    pub fn apply(&self, tokens: &mut [f32], wanted: usize, Scratch { normed, queries, hidden, scores }: &mut Scratch) {
        let count = tokens.len() / WIDTH;
        let input = self.norm1.apply(tokens, normed);
        let query = MatRef::from_row_major_slice(self.query.apply(&input[..wanted * WIDTH], queries), wanted, WIDTH);
        let key_value = MatRef::from_row_major_slice(self.key_value.apply(input, hidden), count, 2 * WIDTH);
        let context = &mut input[..wanted * WIDTH];
        let scores = resized(scores, wanted * count);
        for head in (0..WIDTH).step_by(HEAD_WIDTH) {
            let keys = key_value.subcols(head, HEAD_WIDTH);
            let values = key_value.subcols(WIDTH + head, HEAD_WIDTH);
            product_f32(
                MatMut::from_row_major_slice_mut(scores, wanted, count),
                query.subcols(head, HEAD_WIDTH),
                keys.transpose(),
            );
            for row in scores.chunks_exact_mut(count) {
                Softmax::new_mut(row).dispatch();
            }
            let context = MatMut::from_row_major_slice_mut(context, wanted, WIDTH).subcols_mut(head, HEAD_WIDTH);
            product_f32(context, MatRef::from_row_major_slice(scores, wanted, count), values);
        }
        let tokens = &mut tokens[..wanted * WIDTH];
        axpy(tokens, 1.0, self.attention_output.apply(context, queries));

        let hidden = self.fc1.apply(self.norm2.apply(tokens, normed), hidden);
        Gelu {}.map_mut(hidden);
        axpy(tokens, 1.0, self.fc2.apply(hidden, queries));
    }
}
