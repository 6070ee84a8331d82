//! The part of a graph that the rten library runs.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rten::{Model, ModelOptions, RunOptions, ThreadPool, Value};
use rten_onnx::onnx::{GraphProto, ModelProto, NodeProto, ValueInfoProto};

use super::graph::{Graph, Node};
use crate::error::OnnxError;

/// The first opset in which rten reads Resize. It reads the older forms of the other operators under any opset.
const MIN_OPSET: i64 = 11;

pub(super) struct Subgraph {
    model: Model,
}

impl Subgraph {
    /// A model of these nodes alone, with the constants that they read.
    pub fn load(
        graph: &Graph,
        nodes: Vec<NodeProto>,
        inputs: &[String],
        outputs: &[String],
    ) -> Result<Self, OnnxError> {
        let describe = |name: &String| {
            graph.declared.get(name).cloned().unwrap_or(ValueInfoProto { name: Some(name.clone()), r#type: None })
        };
        let read: BTreeSet<&str> =
            nodes.iter().flat_map(Node::reads).chain(outputs.iter().map(String::as_str)).collect();
        let inner = nodes.iter().flat_map(|node| &node.output).filter(|name| !outputs.contains(name));
        let proto = GraphProto {
            initializer: read.into_iter().filter_map(|name| graph.constants.get(name)).cloned().collect(),
            input: inputs.iter().map(describe).collect(),
            output: outputs.iter().map(describe).collect(),
            value_info: inner.filter_map(|name| graph.declared.get(name)).cloned().collect(),
            node: nodes,
        };
        let mut opset_import = graph.opsets.clone();
        for opset in opset_import.iter_mut().filter(|opset| opset.version == Some(graph.opset())) {
            opset.version = Some(graph.opset().max(MIN_OPSET));
        }
        let proto = ModelProto { ir_version: Some(8), graph: Some(proto), opset_import, ..ModelProto::default() };
        let bytes = proto.write_buf().map_err(|error| OnnxError::Malformed(error.to_string()))?;
        // The optimiser computes constants in rten's global pool.
        let model = ModelOptions::with_all_ops().enable_optimization(!is_fork()).load(bytes);
        Ok(Self { model: model.map_err(|error| OnnxError::Unsupported(error.to_string()))? })
    }

    /// The outputs for these inputs, each in the order given at loading.
    pub fn run(&self, inputs: Vec<Value>) -> Result<Vec<Value>, String> {
        let inputs = self.model.input_ids().iter().zip(inputs).map(|(&id, value)| (id, value.into())).collect();
        let options = RunOptions::default().with_thread_pool(fork_pool());
        self.model.run(inputs, self.model.output_ids(), Some(options)).map_err(|error| error.to_string())
    }
}

/// Whether this process is a fork of one that has used rten. It has then inherited rten's global pool without the
/// threads, and would wait for them for ever.
fn is_fork() -> bool {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    *FIRST_PROCESS.get_or_init(std::process::id) != std::process::id()
}

/// A pool of this process's own, if it cannot use the global one.
fn fork_pool() -> Option<Arc<ThreadPool>> {
    /// By process. Those of earlier forks are kept, since dropping one would signal threads that do not exist.
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    if !is_fork() {
        return None;
    }
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if pools.last().is_none_or(|(process, _)| *process != std::process::id()) {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        pools.push((std::process::id(), Arc::new(ThreadPool::with_num_threads(threads))));
    }
    pools.last().map(|(_, pool)| Arc::clone(pool))
}
