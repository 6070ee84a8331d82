use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::eval::printable;
use crosspose::{Membership, Model, Output};

use super::identify::box_text;
use crate::console::{Console, counted};
use crate::options::{Source, Untrained};

#[derive(Args)]
pub struct Cluster {
    /// Manifests, folders or images; any labels that they have are ignored
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model to compare by
    #[arg(long)]
    model: Option<PathBuf>,
    #[command(flatten)]
    untrained: Untrained,
    /// The greatest mean distance at which two clusters merge; by default it follows from the subjects
    #[arg(long, value_name = "DISTANCE", allow_negative_numbers = true)]
    threshold: Option<f32>,
    /// Write a manifest that enroll takes, which must not exist yet
    #[arg(short, long, value_name = "FILE.csv")]
    output: Option<PathBuf>,
    /// Print a JSON object on a line for each subject
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
}

impl Cluster {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let output = self.output.as_deref().map(|file| Output::new(file, &[])?.if_absent()).transpose()?;
        let model = self.model.as_deref().map(Model::load).transpose()?;
        let model = self.untrained.or(model.as_ref())?;
        let input = self.source.open(&self.inputs)?;
        let memberships = self
            .source
            .run(console, |job| model.model(input.vector_width(), job)?.cluster(&input, self.threshold, job))?;
        if let Some(output) = output {
            crosspose::write_clusters(&input, &memberships, output)?;
        }
        if let Some(file) = self.output.filter(|_| !self.json) {
            let clusters = memberships.iter().filter_map(|subject| subject.cluster).collect::<BTreeSet<_>>().len();
            let singles = memberships.iter().filter(|subject| subject.cluster.is_none()).count();
            let [clusters, singles] = [counted(clusters, "cluster", "clusters"), counted(singles, "single", "singles")];
            return Ok(writeln!(out, "wrote {clusters} and {singles} to {}", file.display())?);
        }
        for membership in &memberships {
            writeln!(out, "{}", if self.json { serde_json::to_string(membership)? } else { line(membership) })?;
        }
        Ok(())
    }
}

fn line(Membership { probe, bounds, cluster, .. }: &Membership) -> String {
    let cluster = cluster.map_or("alone".into(), |number| number.to_string());
    format!("{}\t{cluster}\t{}", printable(probe), bounds.map_or_default(box_text))
}
