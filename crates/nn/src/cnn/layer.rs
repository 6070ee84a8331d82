//! One step of a convolutional network.

use super::buffer::Arena;
use super::depthwise::Depthwise;
use super::direct::Direct;
use super::epilogue::Epilogue;
use super::map::{Channels, FeatureMap, Window};
use super::resample::Resample;
use super::winograd::Winograd;

/// An operator, the maps that it reads, and what is done to its result.
pub struct Layer {
    pub operator: Operator,
    /// The numbers of its input maps. Map 0 is the image, and map `n + 1` is the output of layer `n`.
    pub inputs: Vec<usize>,
    /// The channels of its output.
    pub channels: Channels,
    pub epilogue: Epilogue,
}

pub enum Operator {
    Direct(Direct),
    Winograd(Winograd),
    Depthwise(Depthwise),
    Resample(Resample),
    /// Turns a map into one pixel, in the order channel, row, column.
    Flatten,
}

impl Operator {
    /// The fastest form of a convolution in which every output channel reads every input channel. `weights` are in the
    /// order output, input, row, column.
    pub fn convolution(window: Window, inputs: Channels, outputs: usize, weights: &[f32]) -> Self {
        if Winograd::suits(window, inputs.count, outputs) {
            Self::Winograd(Winograd::new(window, inputs, weights))
        } else {
            Self::Direct(Direct::new(window, inputs, weights))
        }
    }
}

impl Layer {
    /// The output, unless the inputs' sizes do not suit the layer.
    pub fn apply(&self, inputs: &[&FeatureMap], arena: &mut Arena) -> Option<FeatureMap> {
        let input = inputs[0];
        let size = match &self.operator {
            Operator::Direct(Direct { window, .. })
            | Operator::Winograd(Winograd { window, .. })
            | Operator::Depthwise(Depthwise { window, .. }) => window.output_size(input.size)?,
            Operator::Resample(layer) => layer.output_size(inputs)?,
            Operator::Flatten if input.size[0] * input.size[1] * input.channels.count == self.channels.count => [1, 1],
            Operator::Flatten => return None,
        };
        let mut output = FeatureMap::new(size, self.channels, arena);
        match &self.operator {
            Operator::Direct(layer) => layer.apply(input, &self.epilogue, &mut output),
            Operator::Winograd(layer) => layer.apply(input, &self.epilogue, &mut output, arena),
            Operator::Depthwise(layer) => layer.apply(input, &self.epilogue, &mut output),
            Operator::Resample(layer) => layer.apply(inputs, &self.epilogue, &mut output),
            Operator::Flatten => output.values.copy_from_slice(&input.channels_first()),
        }
        Some(output)
    }
}
