//! Where samples and weights come from.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use crosspose::dataset::{Pose, VectorStream};
use crosspose::{Input, Job, ReadOptions, Weights};

use super::Flags;
use crate::console::Console;

/// How samples are read.
#[derive(Args)]
#[command(about = None, long_about = None)]
#[command(next_help_heading = "Input options")]
pub struct Source {
    /// Ready features, matched to the manifest's rows by path, or else by position
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    #[command(flatten)]
    reading: Flags<ReadOptions>,
    /// Leave out samples that cannot be used, and count them
    #[arg(long)]
    skip_broken: bool,
    #[command(flatten)]
    weights: WeightFiles,
}

impl Source {
    pub fn open(&self, inputs: &[impl AsRef<Path>]) -> crosspose::Result<Input<'static>> {
        Input::open(inputs, self.vectors.as_deref(), &self.reading()?)
    }

    /// The same samples in parts, if they are many and their files allow it.
    pub fn stream(&self, inputs: &[PathBuf]) -> crosspose::Result<Option<VectorStream>> {
        let ([manifest], Some(vectors)) = (inputs, &self.vectors) else { return Ok(None) };
        Ok(VectorStream::open(manifest, vectors, &self.reading()?, VectorStream::PART_VALUES)?)
    }

    pub fn reading(&self) -> crosspose::Result<ReadOptions> {
        self.reading.options()?.read()
    }

    /// The files that an output must not replace.
    pub fn files<'a>(&'a self, inputs: &'a [PathBuf]) -> Vec<&'a Path> {
        let WeightFiles { weights, face_detector, face_network } = &self.weights;
        let named = self.vectors.iter().chain(weights).chain(face_detector).chain(face_network);
        inputs.iter().chain(named).map(PathBuf::as_path).collect()
    }

    pub fn run<T>(&self, console: &Console, work: impl FnOnce(&Job<'_>) -> crosspose::Result<T>) -> Result<T> {
        Ok(console.run(self.weights.given(), self.skip_broken, work)?)
    }
}

#[derive(Args)]
#[command(about = None, long_about = None)]
#[command(next_help_heading = "Weights")]
pub struct WeightFiles {
    /// A folder or file with a network's weights, in place of the Hugging Face cache or the path at training; repeat it
    /// for several [env: CROSSPOSE_WEIGHTS]
    #[arg(long, value_name = "PATH")]
    weights: Vec<PathBuf>,
    /// A YuNet file, in place of the hub's [env: CROSSPOSE_FACE_DETECTOR]
    #[arg(long, value_name = "FILE")]
    face_detector: Option<PathBuf>,
    /// An ArcFace-style ONNX file, in place of the hub's SFace [env: CROSSPOSE_FACE_NETWORK]
    #[arg(long, value_name = "FILE")]
    face_network: Option<PathBuf>,
}

impl WeightFiles {
    pub fn given(&self) -> Weights {
        Weights {
            paths: self.weights.clone(),
            face_detector: self.face_detector.clone(),
            face_network: self.face_network.clone(),
        }
    }
}

#[derive(Args)]
pub struct PoseOverride {
    /// The pose of every sample, for methods with a map for each pose; by default the input's, else classified
    #[arg(long, allow_hyphen_values = true)]
    pose: Option<String>,
}

impl PoseOverride {
    pub fn apply(&self, input: &mut Input) {
        if let Some(pose) = self.pose.as_deref().map(Pose::parse) {
            input.listing.records_mut().iter_mut().for_each(|record| record.pose = Some(pose.clone()));
        }
    }
}
