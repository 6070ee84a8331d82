//! ONNX networks that take one image.

#[cfg(feature = "onnx")]
mod graph;
mod interface;
#[cfg(feature = "onnx")]
mod lower;
#[cfg(feature = "onnx")]
mod plan;
#[cfg(feature = "onnx")]
mod subgraph;
#[cfg(feature = "onnx")]
mod upgrade;

use std::path::PathBuf;

pub use self::interface::{InputLayout, OnnxSelection, WriteRow};
use self::plan::Plan;
use crate::error::{Error, OnnxError, Result};
use crate::file::WeightsFile;

/// An ONNX network that takes one image. It can be shared between threads, and a run also uses the idle
/// threads of the current rayon pool.
pub struct Onnx {
    file: PathBuf,
    input: InputLayout,
    plan: Plan,
}

impl Onnx {
    /// Loads the part of the network that computes the selected outputs.
    pub fn load(file: &WeightsFile, selection: OnnxSelection<'_>) -> Result<Self> {
        match Plan::new(file.bytes(), selection) {
            Ok((plan, input)) => Ok(Self { file: file.path().into(), input, plan }),
            Err(source) => Err(Error::Onnx { file: file.path().into(), source }),
        }
    }

    /// What the network takes.
    pub fn input(&self) -> InputLayout {
        self.input
    }

    /// The values of each selected output, for an image of `[width, height]`.
    pub fn run(&self, size: [usize; 2], write_row: WriteRow<'_>) -> Result<Vec<Vec<f32>>> {
        let outputs = if self.input.accepts(size) {
            self.plan.run(size, write_row)
        } else {
            Err("it declares another size".into())
        };
        outputs.map_err(|cause| self.error(OnnxError::Run { size, cause }))
    }

    /// An error that names the network's file.
    pub fn error(&self, source: OnnxError) -> Error {
        Error::Onnx { file: self.file.clone(), source }
    }
}

/// Without the cargo feature no plan can be made, and callers need no conditions of their own.
#[cfg(not(feature = "onnx"))]
mod plan {
    use super::{InputLayout, OnnxError, OnnxSelection, WriteRow};

    pub enum Plan {}

    impl Plan {
        pub fn new(_: &[u8], _: OnnxSelection<'_>) -> Result<(Self, InputLayout), OnnxError> {
            Err(OnnxError::NotBuilt)
        }

        pub fn run(&self, _: [usize; 2], _: WriteRow<'_>) -> Result<Vec<Vec<f32>>, String> {
            match *self {}
        }
    }
}
