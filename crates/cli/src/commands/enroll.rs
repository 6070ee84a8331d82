use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::gallery::redacted;
use crosspose::{Enrolment, Model, Recogniser};

use crate::console::{Console, added};
use crate::options::{PoseOverride, Source, Untrained};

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
    #[command(flatten)]
    untrained: Untrained,
    /// The identity of every sample, in place of the input's
    #[arg(long, value_name = "NAME", allow_negative_numbers = true)]
    identity: Option<String>,
    /// Add the samples to an existing gallery as known strangers, which make its decisions more exact
    #[arg(long, conflicts_with_all = ["identity", "model", "faces", "objects"])]
    strangers: bool,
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
        if let Some(name) = &self.identity {
            input.set_identity(name)?;
        }
        if self.strangers {
            let done =
                self.source.run(console, |job| Recogniser::open(&self.gallery)?.enroll_strangers(&input, job))?;
            return Ok(writeln!(out, "enrolled as strangers {}", added(done, &self.gallery))?);
        }
        let model = self.untrained.or(model.as_ref())?;
        let Enrolment { added: done, is_worth_learning } =
            self.source.run(console, |job| crosspose::enroll(&self.gallery, model, &input, job))?;
        writeln!(out, "enrolled {}", added(done, &self.gallery))?;
        if is_worth_learning {
            writeln!(out, "it has enough samples to learn from; try: crosspose learn {}", redacted(&self.gallery))?;
        }
        Ok(())
    }
}
