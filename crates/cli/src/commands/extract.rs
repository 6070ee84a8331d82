use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use crosspose::{FeatureChoice, Model, Output};

use super::embed::save;
use crate::console::Console;
use crate::options::{Flags, Source};

#[derive(Args)]
pub struct Extract {
    /// Manifests, folders or images; every row is read, whatever its split
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write: float32, a row for each sample, NaN for one that was skipped
    #[arg(short, long, value_name = "OUT.npy")]
    output: PathBuf,
    /// Compute the features that this model takes; with --align, that keeps its mean shape
    #[arg(long, conflicts_with = "downscale")]
    model: Option<PathBuf>,
    /// Shrink each image by this factor and enlarge it again
    #[arg(long, value_name = "FACTOR")]
    downscale: Option<f64>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    features: Flags<FeatureChoice>,
}

impl Extract {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let output = Output::for_vectors(&self.output, &self.source.files(&self.inputs))?;
        let options = self.features.options()?;
        ensure!(
            self.model.is_none() || options.is_empty(),
            "--model sets the features, so it cannot be used with feature options"
        );
        let features: FeatureChoice = options.read()?;
        let input = self.source.open(&self.inputs)?;
        let model = self.model.as_deref().map(Model::load).transpose()?;
        let vectors = self.source.run(console, |job| match &model {
            Some(model) => model.features().extract(&input, job),
            None => features.extract(&input, self.downscale, job),
        })?;
        save(&vectors, output, &self.output, out)
    }
}
