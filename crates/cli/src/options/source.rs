use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use crosspose::dataset::{Listing, Orientation, Pose, VectorOptions};
use crosspose::{Input, Job};

use crate::console::Console;

/// How samples are read.
#[derive(Args)]
#[command(about = None, long_about = None)]
#[command(next_help_heading = "Input options")]
pub struct Source {
    /// Ready features (.npy, .npz, .mat or .csv): row i belongs to the manifest's row i
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// The array to take from a .mat or .npz file
    #[arg(long, value_name = "NAME", requires = "vectors")]
    variable: Option<String>,
    /// Whether that array has its samples in "rows" or in "columns"
    #[arg(long, value_name = "WAY", requires = "vectors")]
    samples_in: Option<Orientation>,
    /// Leave out samples that cannot be read, and count them
    #[arg(long)]
    pub skip_broken: bool,
    /// A folder or file with the network's weights, in place of the Hugging Face cache or the path at training
    #[arg(long, value_name = "PATH", env = "CROSSPOSE_WEIGHTS")]
    pub weights: Option<PathBuf>,
}

impl Source {
    pub(crate) fn open(&self, inputs: &[impl AsRef<Path>]) -> crosspose::Result<Input<'static>> {
        self.input(Listing::open(inputs)?)
    }

    /// The listed samples, with their ready vectors if a file of those was named.
    pub fn input(&self, listing: Listing) -> crosspose::Result<Input<'static>> {
        let options = VectorOptions { variable: self.variable.clone(), orientation: self.samples_in };
        Ok(match &self.vectors {
            Some(file) => Input::with_vector_file(listing, file, &options)?,
            None => Input::images(listing),
        })
    }

    /// The files that an output must not replace.
    pub(crate) fn files<'a>(&'a self, inputs: &'a [PathBuf]) -> Vec<&'a Path> {
        inputs.iter().chain(&self.vectors).chain(&self.weights).map(PathBuf::as_path).collect()
    }

    pub(crate) fn run<T>(&self, console: &Console, work: impl FnOnce(&Job<'_>) -> crosspose::Result<T>) -> Result<T> {
        Ok(console.run(self.weights.clone(), self.skip_broken, work)?)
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
