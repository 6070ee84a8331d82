//! The steps that compute a network's outputs: its convolutional trunk, and then whatever is left for rten.

use std::collections::BTreeSet;

use rten::Value;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Sigmoid;

use super::graph::{Graph, Node};
use super::interface::{InputLayout, OnnxSelection, WriteRow};
use super::lower::Trunk;
use super::subgraph::Subgraph;
use super::upgrade::upgrade;
use crate::cnn::{Channels, Cnn, FeatureMap};
use crate::error::OnnxError;

pub(super) struct Plan {
    trunk: Cnn,
    /// How each of the trunk's output maps is read.
    readouts: Vec<Readout>,
    /// The nodes that turn the readouts into the outputs, unless they are the outputs already.
    head: Option<Subgraph>,
}

/// The way from a feature map to a tensor.
#[derive(Debug, Clone, Copy, Default)]
struct Readout {
    map: usize,
    is_vector: bool,
    channels_last: bool,
    sigmoid: bool,
}

impl Plan {
    pub fn new(bytes: &[u8], selection: OnnxSelection<'_>) -> Result<(Self, InputLayout), OnnxError> {
        let (mut graph, layout) = Graph::parse(bytes, selection)?;
        upgrade(&mut graph)?;
        let trunk = Trunk::new(&graph, layout);
        let direct = graph.outputs.iter().map(|output| Readout::of_output(output, &graph, &trunk)).collect();
        let (readouts, head) = match direct {
            Some(readouts) => (readouts, None),
            None => load_head(&graph, &trunk).map(|(readouts, head)| (readouts, Some(head)))?,
        };
        let maps = readouts.iter().map(|readout| readout.map).collect();
        Ok((Self { trunk: Cnn::new(Channels::packed(layout.channels), trunk.layers, maps), readouts, head }, layout))
    }

    pub fn run(&self, size: [usize; 2], write_row: WriteRow<'_>) -> Result<Vec<Vec<f32>>, String> {
        let read = |maps: &[&FeatureMap]| -> Vec<_> {
            self.readouts.iter().zip(maps).map(|(readout, map)| readout.tensor(map)).collect()
        };
        let tensors = self.trunk.run(size, write_row, read).ok_or("its layers do not fit that size")?;
        let Some(head) = &self.head else { return Ok(tensors.into_iter().map(|(_, values)| values).collect()) };
        let inputs = tensors.into_iter().map(|(shape, values)| Value::from_shape(shape, values));
        let outputs = head.run(inputs.collect::<Result<_, _>>().map_err(|error| error.to_string())?)?;
        let values = |output: Value| Ok(output.into_tensor::<f32>().ok_or("its output is not float32")?.into_data());
        outputs.into_iter().map(values).collect()
    }
}

/// The nodes outside the trunk that the outputs need, and the values that they take from it.
fn load_head(graph: &Graph, trunk: &Trunk<'_>) -> Result<(Vec<Readout>, Subgraph), OnnxError> {
    let mut needed: BTreeSet<&str> = graph.outputs.iter().map(String::as_str).collect();
    let mut nodes = Vec::new();
    for node in graph.nodes.iter().rev() {
        if node.output.iter().any(|name| needed.contains(&**name) && !trunk.activations.contains_key(&**name)) {
            needed.extend(node.reads());
            nodes.push(node.clone());
        }
    }
    nodes.reverse();
    let (mut inputs, mut readouts) = (Vec::new(), Vec::new());
    for name in needed {
        readouts.push(match trunk.activations.get(name) {
            Some(value) => Readout { map: value.map, is_vector: value.is_vector, ..Readout::default() },
            None if name == graph.input => Readout { channels_last: true, ..Readout::default() },
            None => continue,
        });
        inputs.push(name.to_owned());
    }
    Ok((readouts, Subgraph::load(graph, nodes, &inputs, &graph.outputs)?))
}

impl Readout {
    /// The readout that gives an output's values, if only reshaping, a sigmoid and a move of the channels to the end
    /// lie between it and the trunk.
    fn of_output<'a>(output: &'a str, graph: &'a Graph, trunk: &Trunk<'_>) -> Option<Self> {
        let mut name = output;
        let mut readout = Self::default();
        loop {
            if let Some(value) = trunk.activations.get(name) {
                return Some(Self { map: value.map, ..readout });
            }
            let node = graph.producer(name)?;
            name = node.input(0)?;
            match node.operator() {
                "Flatten" | "Identity" | "Reshape" | "Squeeze" => {}
                "Sigmoid" if !readout.sigmoid => readout.sigmoid = true,
                _ if node.is_transpose([0, 2, 3, 1]) && trunk.feature_map(name).is_some() => {
                    readout.channels_last = true;
                }
                _ => return None,
            }
        }
    }

    /// The tensor's shape and values.
    fn tensor(&self, map: &FeatureMap) -> (Vec<usize>, Vec<f32>) {
        let [width, height] = map.size;
        let channels = map.channels.count;
        let (shape, mut values) = match self {
            Self { is_vector: true, .. } => (vec![1, channels], map.channels_last()),
            Self { channels_last: true, .. } => (vec![1, height, width, channels], map.channels_last()),
            _ => (vec![1, channels, height, width], map.channels_first()),
        };
        if self.sigmoid {
            Sigmoid {}.map_mut(&mut values);
        }
        (shape, values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cnn::for_each_instruction_set;

    /// rten alone is the oracle. The sizes leave every kind of partial tile and band.
    #[test]
    fn the_trunk_agrees_with_rten_at_any_size_and_on_every_instruction_set() {
        for name in ["residual", "mobile", "pyramid"] {
            let bytes = std::fs::read(format!("{}/tests/fixtures/{name}.onnx", env!("CARGO_MANIFEST_DIR"))).unwrap();
            let selection = OnnxSelection { outputs: &[], any_size: true };
            let (mut graph, _) = Graph::parse(&bytes, selection).unwrap();
            upgrade(&mut graph).unwrap();
            let whole = Subgraph::load(&graph, graph.nodes.clone(), std::slice::from_ref(&graph.input), &graph.outputs)
                .unwrap();
            for [width, height] in [[12, 12], [20, 36], [52, 28]] {
                let value = |x: usize, y: usize, channel: usize| ((x * 7 + y * y * 3 + channel * 5) % 17) as f32 / 8.0;
                let planes = (0..3 * width * height).map(|i| value(i % width, i / width % height, i / width / height));
                let input = Value::from_shape([1, 3, height, width], planes.collect::<Vec<_>>()).unwrap();
                let expected = whole.run(vec![input]).unwrap().remove(0).into_tensor::<f32>().unwrap().into_data();
                for_each_instruction_set(|| {
                    let (plan, _) = Plan::new(&bytes, selection).unwrap();
                    assert!(plan.head.is_none(), "{name} is all trunk");
                    let write_row = |y, row: &mut [f32]| {
                        row.iter_mut().enumerate().for_each(|(i, out)| *out = value(i / 3, y, i % 3));
                    };
                    // An earlier run leaves other values in the buffers.
                    plan.run([width, height], &|_, row| row.fill(f32::NAN)).unwrap();
                    let found = plan.run([width, height], &write_row).unwrap().concat();
                    assert_eq!(found.len(), expected.len());
                    for (found, expected) in found.iter().zip(&expected) {
                        assert!((found - expected).abs() < 2e-4, "{name} at {width}: {found} against {expected}");
                    }
                });
            }
        }
    }
}
