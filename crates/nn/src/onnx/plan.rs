//! The steps that compute a network's outputs.

use rten::Value;

use super::graph::Graph;
use super::interface::{InputLayout, OnnxSelection};
use super::subgraph::Subgraph;
use super::upgrade::upgrade;
use crate::error::OnnxError;

pub(super) struct Plan(Subgraph);

impl Plan {
    pub fn new(bytes: &[u8], selection: OnnxSelection<'_>) -> Result<(Self, InputLayout), OnnxError> {
        let (mut graph, layout) = Graph::parse(bytes, selection)?;
        upgrade(&mut graph)?;
        let subgraph = Subgraph::load(&graph, &graph.nodes, std::slice::from_ref(&graph.input), &graph.outputs)?;
        Ok((Self(subgraph), layout))
    }

    pub fn run(
        &self,
        pixels: &[f32],
        [width, height]: [usize; 2],
        layout: InputLayout,
    ) -> Result<Vec<Vec<f32>>, String> {
        let channels = layout.channels;
        let input = if layout.channels_last {
            Value::from_shape([1, height, width, channels], pixels.to_vec())
        } else {
            let planes = (0..channels).flat_map(|channel| pixels[channel..].iter().step_by(channels).copied());
            Value::from_shape([1, channels, height, width], planes.collect::<Vec<_>>())
        };
        let outputs = self.0.run(vec![input.map_err(|error| error.to_string())?])?;
        let values = |output: Value| Ok(output.into_tensor::<f32>().ok_or("its output is not float32")?.into_data());
        outputs.into_iter().map(values).collect()
    }
}
