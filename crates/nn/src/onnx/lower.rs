//! Turns the convolutional trunk of an ONNX graph into layers.
//!
//! The trunk is every node that the [`cnn`](crate::cnn) module can run and whose inputs are the image, constants and
//! other nodes of the trunk. A function that returns `None` here leaves its node to rten, which also reports its faults.

use std::collections::HashMap;

use rten_onnx::onnx::NodeProto;

use super::graph::{Graph, Node};
use super::interface::InputLayout;
use crate::cnn::{Channels, Depthwise, Epilogue, Layer, Operator, Resample, Window};

/// The largest kernel side, stride, padding or zoom that the trunk takes.
const MAX_EXTENT: usize = 64;

/// A value of the graph that the trunk computes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Activation {
    /// The number of the feature map that holds it.
    pub map: usize,
    pub channels: Channels,
    /// Whether its shape is `[1, channels]` rather than `[1, channels, height, width]`.
    pub is_vector: bool,
}

/// The layers of a graph's trunk, and the values that they compute.
pub(super) struct Trunk<'a> {
    graph: &'a Graph,
    /// How often each value is read, by a node or as an output.
    reads: HashMap<&'a str, usize>,
    pub activations: HashMap<&'a str, Activation>,
    pub layers: Vec<Layer>,
}

impl<'a> Trunk<'a> {
    pub fn new(graph: &'a Graph, layout: InputLayout) -> Self {
        let mut trunk = Self { graph, reads: HashMap::new(), activations: HashMap::new(), layers: Vec::new() };
        for name in graph.nodes.iter().flat_map(Node::reads).chain(graph.outputs.iter().map(String::as_str)) {
            *trunk.reads.entry(name).or_default() += 1;
        }
        let channels = Channels::packed(layout.channels);
        let image = Activation { map: 0, channels, is_vector: false };
        if !layout.channels_last {
            trunk.activations.insert(&graph.input, image);
        }
        for node in &graph.nodes {
            let [output] = &node.output[..] else { continue };
            let transposes_image = node.input(0) == Some(&graph.input) && node.is_transpose([0, 3, 1, 2]);
            let activation = if layout.channels_last && transposes_image { Some(image) } else { trunk.lower(node) };
            trunk.activations.extend(activation.map(|activation| (output.as_str(), activation)));
        }
        trunk
    }

    fn lower(&mut self, node: &NodeProto) -> Option<Activation> {
        match node.operator() {
            "Conv" => self.convolution(node),
            "Gemm" => self.fully_connected(node),
            "BatchNormalization" => self.batch_normalisation(node),
            "Add" if node.input.iter().all(|name| self.activations.contains_key(name.as_str())) => self.sum(node),
            "Add" | "Sub" | "Mul" | "Div" => self.arithmetic(node),
            "Identity" | "Relu" | "LeakyRelu" | "PRelu" => self.rectifier(node),
            _ => {
                let input = self.feature_map(node.input(0)?)?;
                let layer = self.resampling(node)?;
                if !matches!(layer, Resample::Crop(_)) && !input.channels.is_padded() {
                    return None;
                }
                Some(self.push(Operator::Resample(layer), &[input], input.channels))
            }
        }
    }

    fn convolution(&mut self, node: &NodeProto) -> Option<Activation> {
        let input = self.feature_map(node.input(0)?)?;
        let (shape, weights) = self.graph.floats(node.input(1)?)?;
        let [outputs, inputs_per_group, height, width] = shape[..] else { return None };
        let window = window(node, [width, height])?;
        let epilogue = self.bias(node, outputs)?;
        let groups = usize::try_from(node.int("group").unwrap_or(1)).ok()?;
        let operator = if groups == outputs && inputs_per_group == 1 && input.channels == Channels::padded(outputs) {
            Operator::Depthwise(Depthwise::new(window, input.channels, &weights))
        } else if groups == 1 && inputs_per_group == input.channels.count {
            Operator::convolution(window, input.channels, outputs, &weights)
        } else {
            return None;
        };
        let output = self.push(operator, &[input], Channels::padded(outputs));
        self.layers[output.map - 1].epilogue = epilogue;
        Some(output)
    }

    /// A Gemm as exporters write a linear layer, on a vector or a flattened feature map.
    fn fully_connected(&mut self, node: &NodeProto) -> Option<Activation> {
        let is_plain = ["alpha", "beta"].iter().all(|name| node.float(name).unwrap_or(1.0) == 1.0)
            && node.int("transA").unwrap_or(0) == 0
            && node.int("transB") == Some(1);
        let (shape, weights) = self.graph.floats(node.input(1).filter(|_| is_plain)?)?;
        let [outputs, inputs] = shape[..] else { return None };
        let epilogue = self.bias(node, outputs)?;
        let source = match self.graph.producer(node.input(0)?) {
            Some(flatten) if flatten.operator() == "Flatten" && flatten.int("axis").unwrap_or(1) == 1 => {
                *self.activations.get(flatten.input(0)?)?
            }
            _ => *self.activations.get(node.input(0)?).filter(|input| input.is_vector)?,
        };
        let flat = self.push(Operator::Flatten, &[source], Channels::packed(inputs));
        let operator = Operator::convolution(Window::POINT, flat.channels, outputs, &weights);
        let output = self.push(operator, &[flat], Channels::padded(outputs));
        self.layers[output.map - 1].epilogue = epilogue;
        Some(Activation { is_vector: true, ..output })
    }

    /// The epilogue that adds a node's third input, if it has one.
    fn bias(&self, node: &NodeProto, channels: usize) -> Option<Epilogue> {
        let Some(name) = node.input(2) else { return Some(Epilogue::identity(channels)) };
        let bias = self.vector(name, channels)?;
        Some(Epilogue::affine(channels, |channel| [1.0, bias[channel]]))
    }

    fn batch_normalisation(&mut self, node: &NodeProto) -> Option<Activation> {
        let name = node.input(0).filter(|_| node.int("training_mode").unwrap_or(0) == 0)?;
        let channels = self.activations.get(name)?.channels.count;
        let [gamma, beta, mean, variance] = [1, 2, 3, 4].map(|index| self.vector(node.input(index)?, channels));
        let [gamma, beta, mean, variance] = [gamma?, beta?, mean?, variance?];
        let epsilon = node.float("epsilon").unwrap_or(1e-5);
        let epilogue = Epilogue::affine(channels, |channel| {
            let scale = gamma[channel] / (variance[channel] + epsilon).sqrt();
            [scale, beta[channel] - scale * mean[channel]]
        });
        Some(self.fuse(name, epilogue))
    }

    /// Arithmetic with a constant for each channel.
    fn arithmetic(&mut self, node: &NodeProto) -> Option<Activation> {
        let [mut name, mut constant] = [node.input(0)?, node.input(1)?];
        if matches!(node.operator(), "Add" | "Mul") && self.graph.constants.contains_key(name) {
            std::mem::swap(&mut name, &mut constant);
        }
        let values = self.per_channel(constant, *self.activations.get(name)?)?;
        let epilogue = Epilogue::affine(values.len(), |channel| match node.operator() {
            "Add" => [1.0, values[channel]],
            "Sub" => [1.0, -values[channel]],
            "Mul" => [values[channel], 0.0],
            _ => [values[channel].recip(), 0.0],
        });
        Some(self.fuse(name, epilogue))
    }

    fn rectifier(&mut self, node: &NodeProto) -> Option<Activation> {
        let name = node.input(0)?;
        let input = *self.activations.get(name)?;
        let slopes = match node.operator() {
            "PRelu" => self.per_channel(node.input(1)?, input)?,
            "LeakyRelu" => vec![node.float("alpha").unwrap_or(0.01); input.channels.count],
            "Relu" => vec![0.0; input.channels.count],
            _ => vec![1.0; input.channels.count],
        };
        Some(self.fuse(name, Epilogue::rectifier(&slopes)))
    }

    fn sum(&mut self, node: &NodeProto) -> Option<Activation> {
        let terms = [self.feature_map(node.input(0)?)?, self.feature_map(node.input(1)?)?];
        let channels = terms[0].channels;
        let is_possible = channels == terms[1].channels && channels.is_padded();
        is_possible.then(|| self.push(Operator::Resample(Resample::Add), &terms, channels))
    }

    fn resampling(&self, node: &NodeProto) -> Option<Resample> {
        let integers = |name, index| node.ints(name).map(Vec::from).or_else(|| self.graph.integers(node.input(index)?));
        match node.operator() {
            "MaxPool" if node.int("ceil_mode").unwrap_or(0) == 0 => {
                let [height, width] = extents(node.ints("kernel_shape")?)?;
                Some(Resample::MaxPool(window(node, [width, height])?))
            }
            "GlobalAveragePool" => Some(Resample::GlobalAveragePool),
            "ReduceMean" if node.int("keepdims").unwrap_or(1) == 1 => {
                let axes: Vec<i64> = integers("axes", 1)?.iter().map(|axis| axis.rem_euclid(4)).collect();
                matches!(axes[..], [2, 3] | [3, 2]).then_some(Resample::GlobalAveragePool)
            }
            "Resize" => self.upsampling(node),
            "Slice" if node.input(4).is_none() => {
                crop(&integers("starts", 1)?, &integers("ends", 2)?, &integers("axes", 3)?)
            }
            _ => None,
        }
    }

    /// A Resize that repeats each pixel a whole number of times.
    fn upsampling(&self, node: &NodeProto) -> Option<Resample> {
        let repeats = node.text("mode").unwrap_or("nearest") == "nearest"
            && node.text("coordinate_transformation_mode") == Some("asymmetric")
            && node.text("nearest_mode") == Some("floor")
            && node.attribute("axes").is_none();
        let [1.0, 1.0, down, across] = self.vector(node.input(2).filter(|_| repeats)?, 4)?[..] else { return None };
        let is_whole = |zoom: f32| zoom.fract() == 0.0 && (1.0..=MAX_EXTENT as f32).contains(&zoom);
        (is_whole(across) && is_whole(down)).then_some(Resample::Upsample([across as usize, down as usize]))
    }

    /// Appends an epilogue to the layer that computes a value, or to a copy if the value is also needed as it is.
    fn fuse(&mut self, name: &str, epilogue: Epilogue) -> Activation {
        let mut value = self.activations[name];
        if value.map == 0 || self.reads[name] > 1 || !self.layers[value.map - 1].epilogue.is_affine() {
            value.map = self.push(Operator::Resample(Resample::COPY), &[value], value.channels).map;
        }
        self.layers[value.map - 1].epilogue.append(&epilogue);
        value
    }

    fn push(&mut self, operator: Operator, inputs: &[Activation], channels: Channels) -> Activation {
        let inputs = inputs.iter().map(|input| input.map).collect();
        self.layers.push(Layer { operator, inputs, channels, epilogue: Epilogue::identity(channels.count) });
        Activation { map: self.layers.len(), channels, is_vector: false }
    }

    /// A value of the trunk that has four axes.
    pub fn feature_map(&self, name: &str) -> Option<Activation> {
        self.activations.get(name).copied().filter(|activation| !activation.is_vector)
    }

    /// A constant with one axis of this length.
    fn vector(&self, name: &str, length: usize) -> Option<Vec<f32>> {
        self.graph.floats(name).filter(|(shape, _)| *shape == [length]).map(|(_, values)| values)
    }

    /// A constant's value for each channel of `target`, if it is broadcast along all its other axes.
    fn per_channel(&self, name: &str, target: Activation) -> Option<Vec<f32>> {
        let (shape, values) = self.graph.floats(name)?;
        let channels = target.channels.count;
        let full: &[usize] = if target.is_vector { &[1, channels] } else { &[1, channels, 1, 1] };
        match values[..] {
            [value] if shape.len() <= full.len() => Some(vec![value; channels]),
            _ => (values.len() == channels && full.ends_with(&shape)).then_some(values),
        }
    }
}

/// The window of a Conv or a MaxPool, unless it is dilated or its padding is automatic.
fn window(node: &NodeProto, kernel: [usize; 2]) -> Option<Window> {
    let [down, across] = extents(node.ints("strides").unwrap_or(&[1; 2]))?;
    let [top, left, bottom, right] = extents(node.ints("pads").unwrap_or(&[0; 4]))?;
    let is_plain = node.ints("dilations").is_none_or(|dilations| dilations == [1; 2])
        && node.text("auto_pad").is_none_or(|padding| padding == "NOTSET")
        && [kernel[0], kernel[1], across, down].iter().all(|extent| (1..=MAX_EXTENT).contains(extent));
    is_plain.then_some(Window { kernel, stride: [across, down], pad_before: [left, top], pad_after: [right, bottom] })
}

fn extents<const N: usize>(values: &[i64]) -> Option<[usize; N]> {
    let extent = |&value: &i64| usize::try_from(value).ok().filter(|&value| value <= MAX_EXTENT);
    values.iter().map(extent).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// A Slice of rows and columns that are counted from the start.
fn crop(starts: &[i64], ends: &[i64], axes: &[i64]) -> Option<Resample> {
    let mut ranges = [0..usize::MAX, 0..usize::MAX];
    for (index, axis) in axes.iter().enumerate() {
        let range = usize::try_from(*starts.get(index)?).ok()?..usize::try_from(*ends.get(index)?).ok()?;
        match axis {
            3 => ranges[0] = range,
            2 => ranges[1] = range,
            _ => return None,
        }
    }
    Some(Resample::Crop(ranges))
}
