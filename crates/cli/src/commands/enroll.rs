use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use crosspose::Model;

use crate::console::{Console, added};
use crate::options::{PoseOverride, Source};

#[derive(Args)]
pub struct Enroll {
    /// A file, or a postgres:// URL
    gallery: PathBuf,
    /// Manifests, folders (DIR/<identity>/*) or images
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model to create the gallery with; a gallery keeps its own from then on
    #[arg(long)]
    model: Option<PathBuf>,
    /// The identity of every sample, in place of the input's
    #[arg(long, value_name = "NAME", allow_negative_numbers = true)]
    identity: Option<String>,
    #[command(flatten)]
    pose: PoseOverride,
    #[command(flatten)]
    source: Source,
}

impl Enroll {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let model = self.model.as_deref().map(Model::load).transpose()?;
        let mut input = self.source.open(&self.inputs)?;
        self.pose.apply(&mut input);
        if let Some(name) = self.identity.as_deref().map(str::trim) {
            ensure!(!name.is_empty(), "--identity is empty; give a name");
            input.listing.records_mut().iter_mut().for_each(|record| record.identity = Some(name.into()));
        }
        let done = self.source.run(console, |job| crosspose::enroll(&self.gallery, model.as_ref(), &input, job))?;
        Ok(writeln!(out, "enrolled {}", added(done, &self.gallery))?)
    }
}
