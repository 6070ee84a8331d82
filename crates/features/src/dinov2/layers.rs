//! The layers of a vision transformer. Activations are a row for each token.

use crosspose_linalg::{MatMut, MatRef, product_f32};
use crosspose_search::{Dense, Rows};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use crate::plane::add_scaled;

pub(super) const WIDTH: usize = crate::layout::TOKEN_WIDTH;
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
            row.iter_mut().chain([bias]).for_each(|value| *value *= scale);
        }
        Self { weights: Dense::new(Rows::new(&weights, inputs)), inputs, bias }
    }

    pub fn apply<'a>(&self, x: &[f32], buffer: &'a mut Vec<f32>) -> &'a mut [f32] {
        let (x, outputs) = (Rows::new(x, self.inputs), self.bias.len());
        let y = room(buffer, x.len() * outputs);
        self.weights.apply(x, y);
        y.chunks_exact_mut(outputs).for_each(|row| add_scaled(row, 1.0, &self.bias));
        y
    }
}

fn room(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize(length.max(buffer.len()), 0.0);
    &mut buffer[..length]
}

pub(super) struct LayerNorm {
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

impl LayerNorm {
    pub fn apply<'a>(&self, x: &[f32], buffer: &'a mut Vec<f32>) -> &'a mut [f32] {
        let y = room(buffer, x.len());
        y.copy_from_slice(x);
        for row in y.chunks_exact_mut(WIDTH) {
            let mean = Sum::new(row).dispatch() / WIDTH as f32;
            let scale = (SumSquareSub::new(row, mean).dispatch() / WIDTH as f32 + EPSILON).sqrt().recip();
            let (element_scale, element_bias) = (Some(&self.weight[..]), Some(&self.bias[..]));
            let options = NormalizeOptions { pre_scale_bias: mean, scale, element_scale, element_bias, bias: 0.0 };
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
    wide: Vec<f32>,
    scores: Vec<f32>,
}

/// Attention and a two-layer perceptron, each added to its input. The layer scales are folded into the weights.
pub(super) struct Block {
    pub attention_norm: LayerNorm,
    pub query: Linear,
    /// Keys, then values.
    pub key_value: Linear,
    pub attention_output: Linear,
    pub perceptron_norm: LayerNorm,
    pub expand: Linear,
    pub contract: Linear,
}

impl Block {
    /// Updates the first `wanted` tokens, which attend to all of them.
    pub fn apply(&self, tokens: &mut [f32], wanted: usize, Scratch { normed, queries, wide, scores }: &mut Scratch) {
        let count = tokens.len() / WIDTH;
        let input = self.attention_norm.apply(tokens, normed);
        let query = MatRef::from_row_major_slice(self.query.apply(&input[..wanted * WIDTH], queries), wanted, WIDTH);
        let key_value = MatRef::from_row_major_slice(self.key_value.apply(input, wide), count, 2 * WIDTH);
        let (mixed, scores) = (&mut input[..wanted * WIDTH], room(scores, wanted * count));
        for head in (0..WIDTH).step_by(HEAD_WIDTH) {
            let (keys, values) = (key_value.subcols(head, HEAD_WIDTH), key_value.subcols(WIDTH + head, HEAD_WIDTH));
            product_f32(
                MatMut::from_row_major_slice_mut(scores, wanted, count),
                query.subcols(head, HEAD_WIDTH),
                keys.transpose(),
            );
            for row in scores.chunks_exact_mut(count) {
                Softmax::new_mut(row).dispatch();
            }
            let mixed = MatMut::from_row_major_slice_mut(mixed, wanted, WIDTH).subcols_mut(head, HEAD_WIDTH);
            product_f32(mixed, MatRef::from_row_major_slice(scores, wanted, count), values);
        }
        let tokens = &mut tokens[..wanted * WIDTH];
        add_scaled(tokens, 1.0, self.attention_output.apply(mixed, queries));

        let hidden = self.expand.apply(self.perceptron_norm.apply(tokens, normed), wide);
        Gelu {}.map_mut(hidden);
        add_scaled(tokens, 1.0, self.contract.apply(hidden, queries));
    }
}
