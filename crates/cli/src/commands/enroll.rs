use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::gallery::redacted;
use crosspose::{Enrolment, Input, Job, Model, Recogniser};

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
        let open = || self.relabelled(self.source.open(&self.inputs)?);
        if self.strangers {
            let input = open()?;
            let done =
                self.source.run(console, |job| Recogniser::open(&self.gallery)?.enroll_strangers(&input, job))?;
            return Ok(writeln!(out, "enrolled as strangers {}", added(done, &self.gallery))?);
        }
        let model = self.untrained.or(model.as_ref())?;
        let enroll = |job: &Job<'_>| match self.source.stream(&self.inputs)? {
            Some(mut stream) => {
                let parts = Input::parts(&mut stream).map(|part| self.relabelled(part?));
                crosspose::enroll_parts(&self.gallery, model, parts, job)
            }
            None => crosspose::enroll(&self.gallery, model, &open()?, job),
        };
        let Enrolment { added: done, is_worth_learning } = self.source.run(console, enroll)?;
        writeln!(out, "enrolled {}", added(done, &self.gallery))?;
        if is_worth_learning {
            writeln!(out, "it has enough samples to learn from; try: crosspose learn {}", redacted(&self.gallery))?;
        }
        Ok(())
    }

    /// The input with the pose and the identity that the options give to every sample.
    fn relabelled<'a>(&self, mut input: Input<'a>) -> crosspose::Result<Input<'a>> {
        self.pose.apply(&mut input);
        if let Some(name) = &self.identity {
            input.set_identity(name)?;
        }
        Ok(input)
    }
}
