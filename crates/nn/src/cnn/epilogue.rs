//! What a layer does to each value before it stores it.

use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use super::buffer::LINE;

/// `PReLU(scale * x + bias)`, with parameters for each channel. It absorbs a convolution's bias, a batch normalisation
/// and an activation, which then cost no pass over memory.
pub struct Epilogue {
    scale: Vec<f32>,
    bias: Vec<f32>,
    /// What negative values are multiplied by: 0 for ReLU, and 1 for no activation.
    slope: Vec<f32>,
}

impl Epilogue {
    pub fn identity(channels: usize) -> Self {
        let length = channels.next_multiple_of(LINE);
        Self { scale: vec![1.0; length], bias: vec![0.0; length], slope: vec![1.0; length] }
    }

    /// Scales and shifts each channel by the `[scale, bias]` given for it.
    pub fn affine(channels: usize, parameters: impl Fn(usize) -> [f32; 2]) -> Self {
        let mut epilogue = Self::identity(channels);
        for channel in 0..channels {
            [epilogue.scale[channel], epilogue.bias[channel]] = parameters(channel);
        }
        epilogue
    }

    /// PReLU, with a slope for each channel.
    pub fn rectifier(slopes: &[f32]) -> Self {
        let mut epilogue = Self::identity(slopes.len());
        epilogue.slope[..slopes.len()].copy_from_slice(slopes);
        epilogue
    }

    /// Whether it has no activation yet, so that more can be appended.
    pub fn is_affine(&self) -> bool {
        self.slope.iter().all(|&slope| slope == 1.0)
    }

    pub fn is_identity(&self) -> bool {
        self.is_affine() && self.scale.iter().all(|&scale| scale == 1.0) && self.bias.iter().all(|&bias| bias == 0.0)
    }

    /// Appends `next` to an epilogue that is affine.
    pub fn append(&mut self, next: &Self) {
        for channel in 0..self.scale.len() {
            self.scale[channel] *= next.scale[channel];
            self.bias[channel] = next.scale[channel] * self.bias[channel] + next.bias[channel];
        }
        self.slope.clone_from(&next.slope);
    }

    /// The parameters of one register of channels.
    #[inline(always)]
    pub fn load<I: Isa>(&self, isa: I, channel: usize) -> Registers<I> {
        let ops = isa.f32();
        Registers {
            isa,
            scale: ops.load(&self.scale[channel..]),
            bias: ops.load(&self.bias[channel..]),
            slope: ops.load(&self.slope[channel..]),
        }
    }

    /// Applies it in place to pixels of `stride` values each.
    #[inline(always)]
    pub fn apply_to_pixels<I: Isa>(&self, isa: I, pixels: &mut [f32], stride: usize) {
        let ops = isa.f32();
        let whole = stride - stride % ops.len();
        for channel in (0..whole).step_by(ops.len()) {
            let registers = self.load(isa, channel);
            for pixel in pixels[channel..].chunks_mut(stride) {
                ops.store(registers.apply(ops.load(pixel)), pixel);
            }
        }
        for channel in whole..stride {
            let [scale, bias, slope] = [self.scale[channel], self.bias[channel], self.slope[channel]];
            for value in pixels[channel..].iter_mut().step_by(stride) {
                let linear = scale * *value + bias;
                *value = if linear < 0.0 { slope * linear } else { linear };
            }
        }
    }
}

/// An epilogue's parameters for one register of channels.
pub struct Registers<I: Isa> {
    isa: I,
    scale: I::F32,
    bias: I::F32,
    slope: I::F32,
}

impl<I: Isa> Registers<I> {
    #[inline(always)]
    pub fn apply(&self, x: I::F32) -> I::F32 {
        let ops = self.isa.f32();
        let linear = ops.mul_add(x, self.scale, self.bias);
        ops.select(ops.mul(linear, self.slope), linear, ops.lt(linear, ops.zero()))
    }
}
