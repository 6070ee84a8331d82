//! A parsed ONNX graph, and questions about it.

use std::collections::{HashMap, HashSet};

use rten_onnx::onnx::{
    AttributeProto, DataLocation, DataType, ModelProto, NodeProto, OperatorSetIdProto, TensorProto, ValueInfoProto,
};

use super::interface::{InputLayout, OnnxSelection};
use crate::error::OnnxError;

/// The operators that lead to the selected outputs.
pub(super) struct Graph {
    /// In an order in which they can run.
    pub nodes: Vec<NodeProto>,
    /// The initialisers, and the tensors of Constant nodes.
    pub constants: HashMap<String, TensorProto>,
    pub input: String,
    pub outputs: Vec<String>,
    /// The types and shapes that the file declares for values.
    pub declared: HashMap<String, ValueInfoProto>,
    pub opsets: Vec<OperatorSetIdProto>,
}

impl Graph {
    pub fn parse(bytes: &[u8], selection: OnnxSelection<'_>) -> Result<(Self, InputLayout), OnnxError> {
        let model = ModelProto::parse_buf(bytes).map_err(|error| OnnxError::Malformed(error.to_string()))?;
        let proto = model.graph.ok_or_else(|| OnnxError::Malformed("it has no graph".into()))?;
        let (nodes, constants) = split_constants(proto.node, proto.initializer);
        if constants.values().any(|tensor| tensor.data_location == Some(DataLocation::EXTERNAL)) {
            return Err(OnnxError::ExternalData);
        }
        // Old exports list their weights among the inputs.
        let inputs: Vec<_> = proto.input.into_iter().filter(|input| !constants.contains_key(&name(input))).collect();
        let [input] = <[_; 1]>::try_from(inputs).map_err(|_| OnnxError::Input)?;
        let mut layout = input_layout(&input)?;
        let mut graph = Self {
            nodes,
            constants,
            input: name(&input),
            outputs: select_outputs(&proto.output, selection.outputs)?,
            declared: HashMap::new(),
            opsets: model.opset_import,
        };
        if selection.any_size {
            layout.size = [None; 2];
        } else {
            let values = proto.value_info.into_iter().chain(proto.output).chain([input]);
            graph.declared = values.map(|value| (name(&value), value)).collect();
        }
        graph.prune_and_sort()?;
        layout.is_scaled_inside = graph.scales(&graph.input);
        Ok((graph, layout))
    }

    /// The version of the standard operator set.
    pub fn opset(&self) -> i64 {
        let standard = self.opsets.iter().find(|opset| is_standard(opset.domain.as_deref()));
        standard.and_then(|opset| opset.version).unwrap_or(i64::MAX)
    }

    /// The shape and values of an f32 constant that is not empty.
    pub fn floats(&self, name: &str) -> Option<(Vec<usize>, Vec<f32>)> {
        let tensor = self.constants.get(name).filter(|tensor| tensor.data_type == Some(DataType::FLOAT))?;
        let shape: Vec<usize> = tensor.dims.iter().map(|&size| size.try_into().ok()).collect::<Option<_>>()?;
        let values: Vec<f32> = match &tensor.raw_data {
            Some(bytes) => bytes.borrow().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            None => tensor.float_data.clone(),
        };
        let count = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size))?;
        (count > 0 && count == values.len()).then_some((shape, values))
    }

    /// The values of an i64 constant.
    pub fn integers(&self, name: &str) -> Option<Vec<i64>> {
        let tensor = self.constants.get(name).filter(|tensor| tensor.data_type == Some(DataType::INT64))?;
        Some(match &tensor.raw_data {
            Some(bytes) => bytes.borrow().as_chunks().0.iter().map(|&bytes| i64::from_le_bytes(bytes)).collect(),
            None => tensor.int64_data.clone(),
        })
    }

    /// The node that computes a value.
    pub fn producer(&self, value: &str) -> Option<&NodeProto> {
        self.nodes.iter().find(|node| node.output.iter().any(|output| output == value))
    }

    /// Whether the first arithmetic on a value shifts or scales it by a constant.
    fn scales(&self, value: &str) -> bool {
        let mut value = value;
        while let Some(node) = self.nodes.iter().find(|node| node.input.iter().any(|input| input == value)) {
            match (node.operator(), node.output.first()) {
                ("Add" | "Sub" | "Mul" | "Div", _) => return true,
                ("Identity" | "Cast" | "Transpose" | "Slice" | "Gather", Some(output)) => value = output,
                _ => break,
            }
        }
        false
    }

    /// Keeps the nodes that the outputs depend on, each after those that it depends on.
    fn prune_and_sort(&mut self) -> Result<(), OnnxError> {
        let mut producers = HashMap::new();
        for (index, node) in self.nodes.iter().enumerate() {
            for output in node.output.iter().filter(|output| !output.is_empty()) {
                let is_taken = *output == self.input || self.constants.contains_key(output);
                if producers.insert(output.as_str(), index).is_some() || is_taken {
                    return Err(OnnxError::Malformed(format!("the value \"{output}\" is defined twice")));
                }
            }
        }
        let (mut entered, mut placed) = (HashSet::new(), HashSet::new());
        let mut order = Vec::new();
        // A depth-first search, in which a node comes up again once its inputs are placed.
        let mut stack: Vec<(&str, bool)> = self.outputs.iter().rev().map(|name| (name.as_str(), false)).collect();
        while let Some((value, is_ready)) = stack.pop() {
            match producers.get(value) {
                None if value == self.input || self.constants.contains_key(value) => {}
                None => return Err(OnnxError::Malformed(format!("nothing computes the value \"{value}\""))),
                Some(index) if placed.contains(index) => {}
                Some(&index) if is_ready => {
                    placed.insert(index);
                    order.push(index);
                }
                Some(&index) if entered.insert(index) => {
                    stack.push((value, true));
                    stack.extend(self.nodes[index].reads().into_iter().rev().map(|input| (input, false)));
                }
                Some(_) => return Err(OnnxError::Malformed(format!("the value \"{value}\" depends on itself"))),
            }
        }
        self.nodes = order.into_iter().map(|index| std::mem::take(&mut self.nodes[index])).collect();
        Ok(())
    }
}

/// Access to a node's parts.
pub(super) trait Node {
    /// The name of a standard operator, and otherwise the empty string.
    fn operator(&self) -> &str;
    fn attribute(&self, name: &str) -> Option<&AttributeProto>;
    /// The name of an input, if it is given.
    fn input(&self, index: usize) -> Option<&str>;
    /// The values that the node reads, with those that its branches and loops read from outside.
    fn reads(&self) -> Vec<&str>;

    fn int(&self, name: &str) -> Option<i64> {
        self.attribute(name).map(|attribute| attribute.i.unwrap_or(0))
    }

    fn ints(&self, name: &str) -> Option<&[i64]> {
        self.attribute(name).map(|attribute| &attribute.ints[..])
    }

    fn is_transpose(&self, permutation: [i64; 4]) -> bool {
        self.operator() == "Transpose" && self.ints("perm") == Some(&permutation)
    }

    fn float(&self, name: &str) -> Option<f32> {
        self.attribute(name).map(|attribute| attribute.f.unwrap_or(0.0))
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.attribute(name)?.s.as_deref()
    }
}

impl Node for NodeProto {
    fn operator(&self) -> &str {
        self.op_type.as_deref().filter(|_| is_standard(self.domain.as_deref())).unwrap_or_default()
    }

    fn attribute(&self, name: &str) -> Option<&AttributeProto> {
        self.attribute.iter().find(|attribute| attribute.name.as_deref() == Some(name))
    }

    fn input(&self, index: usize) -> Option<&str> {
        self.input.get(index).map(String::as_str).filter(|name| !name.is_empty())
    }

    fn reads(&self) -> Vec<&str> {
        let mut names: Vec<&str> = (0..self.input.len()).filter_map(|index| self.input(index)).collect();
        for body in self.attribute.iter().filter_map(|attribute| attribute.g.as_ref()) {
            let mut local: HashSet<&str> = body.node.iter().flat_map(|node| &node.output).map(String::as_str).collect();
            local.extend(body.input.iter().filter_map(|input| input.name.as_deref()));
            local.extend(body.initializer.iter().filter_map(|tensor| tensor.name.as_deref()));
            let outputs = body.output.iter().filter_map(|output| output.name.as_deref());
            names.extend(body.node.iter().flat_map(Node::reads).chain(outputs).filter(|name| !local.contains(name)));
        }
        names
    }
}

fn is_standard(domain: Option<&str>) -> bool {
    matches!(domain, None | Some("" | "ai.onnx"))
}

fn name(value: &ValueInfoProto) -> String {
    value.name.clone().unwrap_or_default()
}

/// The nodes that compute something, and every constant tensor by its name.
fn split_constants(
    nodes: Vec<NodeProto>,
    initialisers: Vec<TensorProto>,
) -> (Vec<NodeProto>, HashMap<String, TensorProto>) {
    let mut constants: HashMap<_, _> =
        initialisers.into_iter().map(|tensor| (tensor.name.clone().unwrap_or_default(), tensor)).collect();
    let mut others = Vec::new();
    for node in nodes {
        match (node.operator(), &node.output[..], node.attribute("value").and_then(|value| value.t.as_ref())) {
            ("Constant", [output], Some(tensor)) => {
                constants.insert(output.clone(), TensorProto { name: Some(output.clone()), ..tensor.clone() });
            }
            _ => others.push(node),
        }
    }
    (others, constants)
}

fn select_outputs(outputs: &[ValueInfoProto], wanted: &[&str]) -> Result<Vec<String>, OnnxError> {
    let found: Vec<String> = outputs.iter().map(name).collect();
    if let Some(&missing) = wanted.iter().find(|&wanted| !found.iter().any(|name| name == wanted)) {
        return Err(OnnxError::NoSuchOutput { wanted: missing.into(), found });
    }
    match (wanted, found.first()) {
        ([], Some(first)) => Ok(vec![first.clone()]),
        ([], None) => Err(OnnxError::Malformed("it has no output".into())),
        _ => Ok(wanted.iter().map(|&name| name.into()).collect()),
    }
}

fn input_layout(input: &ValueInfoProto) -> Result<InputLayout, OnnxError> {
    let shape = input.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref()?.shape.as_ref());
    let fixed = |size: Option<i64>| usize::try_from(size?).ok().filter(|&size| size > 0);
    let sizes: Vec<_> =
        shape.map_or(vec![None; 4], |shape| shape.dim.iter().map(|axis| fixed(axis.dim_value)).collect());
    let (channels_last, channels, size) = match sizes[..] {
        [None | Some(1), Some(channels @ (1 | 3)), height, width] => (false, channels, [width, height]),
        [None | Some(1), height, width, Some(channels @ (1 | 3))] => (true, channels, [width, height]),
        [None | Some(1), None, height, width] => (false, 3, [width, height]),
        _ => return Err(OnnxError::Input),
    };
    Ok(InputLayout { channels, size, channels_last, is_scaled_inside: false })
}
