use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use crosspose::core::{Side, Vectors};
use crosspose::dataset::write_npy;
use crosspose::{Model, Output};

use crate::console::Console;
use crate::options::{PoseOverride, Source};

#[derive(Args)]
pub struct Embed {
    /// The model file
    model: PathBuf,
    /// Manifests, folders or images; every row is embedded, whatever its split
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The file to write: float32, a row for each sample
    #[arg(short, long, value_name = "OUT.npy")]
    output: PathBuf,
    /// Embed as probes; with cohort normalisation, as in auto, they differ from gallery samples in two values
    #[arg(long)]
    probes: bool,
    #[command(flatten)]
    pose: PoseOverride,
    #[command(flatten)]
    source: Source,
}

impl Embed {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let output = Output::for_vectors(&self.output, &self.source.files(&self.inputs))?;
        let (model, mut input) = (Model::load(&self.model)?, self.source.open(&self.inputs)?);
        self.pose.apply(&mut input);
        let side = if self.probes { Side::Probe } else { Side::Gallery };
        save(&self.source.run(console, |job| model.embed(side, &input, job))?, output, &self.output, out)
    }
}

pub fn save(vectors: &Vectors, output: Output, name: &Path, out: &mut dyn Write) -> Result<()> {
    output.write(|file| write_npy(vectors.rows().values(), vectors.width(), file))?;
    Ok(writeln!(out, "wrote {} x {} values to {}", vectors.len(), vectors.width(), name.display())?)
}
