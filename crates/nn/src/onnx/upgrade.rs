//! Rewrites the operators that rten lacks or would misread in terms of those that it runs right.

use rten_onnx::onnx::{AttributeProto, AttributeType, DataType, NodeProto, TensorProto};

use super::graph::{Graph, Node};
use crate::error::OnnxError;

/// Upgrades every node, and those inside branches and loops.
pub(super) fn upgrade(graph: &mut Graph) -> Result<(), OnnxError> {
    let nodes = std::mem::take(&mut graph.nodes);
    graph.nodes = upgrade_nodes(nodes, graph)?;
    Ok(())
}

fn upgrade_nodes(nodes: Vec<NodeProto>, graph: &Graph) -> Result<Vec<NodeProto>, OnnxError> {
    let mut upgraded = Vec::new();
    for mut node in nodes {
        for body in node.attribute.iter_mut().filter_map(|attribute| attribute.g.as_mut()) {
            body.node = upgrade_nodes(std::mem::take(&mut body.node), graph)?;
        }
        let (Some(input), Some(output)) = (node.input(0), node.output.first()) else {
            upgraded.push(node);
            continue;
        };
        let mut rewrite = Rewrite { output, nodes: Vec::new() };
        match node.operator() {
            "Dropout" => dropout(&node, graph, input, &mut rewrite)?,
            "Softmax" | "LogSoftmax" if graph.opset() < 13 => flattening_softmax(&node, input, &mut rewrite),
            "LRN" => local_response_norm(&node, input, &mut rewrite)?,
            "Resize" if node.text("mode") == Some("cubic") => {
                return Err(OnnxError::Unsupported("Resize with the mode \"cubic\" is not implemented".into()));
            }
            "Resize" if graph.opset() < 11 => early_resize(&node, graph, input, &mut rewrite),
            _ => {
                upgraded.push(node);
                continue;
            }
        }
        upgraded.extend(rewrite.finish());
    }
    Ok(upgraded)
}

/// Outside training, Dropout does nothing.
fn dropout(node: &NodeProto, graph: &Graph, input: &str, rewrite: &mut Rewrite<'_>) -> Result<(), OnnxError> {
    let is_false = |tensor: &TensorProto| {
        let bytes = tensor.raw_data.as_ref().map_or_default(|bytes| bytes.borrow().clone());
        bytes.iter().all(|&byte| byte == 0) && tensor.int32_data.iter().all(|&value| value == 0)
    };
    if node.input(2).is_some_and(|training| !graph.constants.get(training).is_some_and(is_false)) {
        return Err(OnnxError::Unsupported("its Dropout is in training mode, which gives random values".into()));
    }
    rewrite.add("Identity", &[input], []);
    Ok(())
}

/// Before opset 13, Softmax normalises over its axis and all later ones together.
fn flattening_softmax(node: &NodeProto, input: &str, rewrite: &mut Rewrite<'_>) {
    let axis = node.int("axis").unwrap_or(1);
    if axis == -1 {
        rewrite.add(node.operator(), &[input], [int("axis", -1)]);
        return;
    }
    let shape = rewrite.add("Shape", &[input], []);
    let flat = rewrite.add("Flatten", &[input], [int("axis", axis)]);
    let normalised = rewrite.add(node.operator(), &[&flat], [int("axis", -1)]);
    rewrite.add("Reshape", &[&normalised, &shape], []);
}

/// `x / (bias + alpha * mean(x²))^beta`, with the mean over `size` neighbouring channels.
fn local_response_norm(node: &NodeProto, input: &str, rewrite: &mut Rewrite<'_>) -> Result<(), OnnxError> {
    let size = node.int("size").filter(|size| (1..1 << 16).contains(size));
    let size = size.ok_or_else(|| OnnxError::Malformed("an LRN has no valid size".into()))?;
    let alpha = rewrite.scalar(node.float("alpha").unwrap_or(1e-4));
    let beta = rewrite.scalar(node.float("beta").unwrap_or(0.75));
    let bias = rewrite.scalar(node.float("bias").unwrap_or(1.0));

    // With the channels as the rows of an image, pooling takes the mean over them.
    let squares = rewrite.add("Mul", &[input, input], []);
    let three_axes = rewrite.add("Constant", &[], [ints("value_ints", &[0, 0, -1])]);
    let rows = rewrite.add("Reshape", &[&squares, &three_axes], []);
    let axis = rewrite.add("Constant", &[], [ints("value_ints", &[1])]);
    let image = rewrite.add("Unsqueeze", &[&rows, &axis], []);
    let window = [
        ints("kernel_shape", &[size, 1]),
        ints("pads", &[(size - 1) / 2, 0, size / 2, 0]),
        ints("strides", &[1, 1]),
        int("count_include_pad", 1),
    ];
    let pooled = rewrite.add("AveragePool", &[&image], window);
    let shape = rewrite.add("Shape", &[input], []);
    let mean = rewrite.add("Reshape", &[&pooled, &shape], []);

    let scaled = rewrite.add("Mul", &[&mean, &alpha], []);
    let base = rewrite.add("Add", &[&scaled, &bias], []);
    let divisor = rewrite.add("Pow", &[&base, &beta], []);
    rewrite.add("Div", &[input, &divisor], []);
    Ok(())
}

/// Opset 10's Resize is Upsample under another name, except that ONNX Runtime rounds up where it shrinks.
fn early_resize(node: &NodeProto, graph: &Graph, input: &str, rewrite: &mut Rewrite<'_>) {
    let scales = node.input(1).unwrap_or_default();
    let mode = node.text("mode").unwrap_or("nearest");
    let shrinks = graph.floats(scales).is_some_and(|(_, scales)| scales.iter().all(|&scale| scale <= 1.0));
    let attributes = [
        text("mode", mode),
        text("coordinate_transformation_mode", "asymmetric"),
        text("nearest_mode", if shrinks { "ceil" } else { "floor" }),
    ];
    rewrite.add("Resize", &[input, "", scales], attributes);
}

/// The nodes that replace one. The last of them gives its output.
struct Rewrite<'a> {
    output: &'a str,
    nodes: Vec<NodeProto>,
}

impl Rewrite<'_> {
    /// Appends a node, and returns the name of its output.
    fn add<const N: usize>(&mut self, operator: &str, inputs: &[&str], attributes: [AttributeProto; N]) -> String {
        let output = format!("{}/upgraded:{}", self.output, self.nodes.len());
        self.nodes.push(NodeProto {
            op_type: Some(operator.into()),
            name: Some(format!("{output}:node")),
            input: inputs.iter().map(|&name| name.into()).collect(),
            output: vec![output.clone()],
            attribute: attributes.into(),
            domain: None,
        });
        output
    }

    fn scalar(&mut self, value: f32) -> String {
        let tensor = TensorProto { data_type: Some(DataType::FLOAT), float_data: vec![value], ..Default::default() };
        self.add("Constant", &[], [AttributeProto { t: Some(tensor), ..named("value", AttributeType::TENSOR) }])
    }

    fn finish(mut self) -> Vec<NodeProto> {
        if let Some(last) = self.nodes.last_mut() {
            last.output = vec![self.output.into()];
        }
        self.nodes
    }
}

fn named(name: &str, kind: AttributeType) -> AttributeProto {
    AttributeProto { name: Some(name.into()), r#type: Some(kind), ..Default::default() }
}

fn int(name: &str, value: i64) -> AttributeProto {
    AttributeProto { i: Some(value), ..named(name, AttributeType::INT) }
}

fn ints(name: &str, values: &[i64]) -> AttributeProto {
    AttributeProto { ints: values.into(), ..named(name, AttributeType::INTS) }
}

fn text(name: &str, value: &str) -> AttributeProto {
    AttributeProto { s: Some(value.into()), ..named(name, AttributeType::STRING) }
}
