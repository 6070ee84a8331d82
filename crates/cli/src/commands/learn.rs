use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::eval::TextTable;
use crosspose::gallery::redacted;
use crosspose::{Learning, LearningOutcome, Recogniser, Validation};

use crate::console::{Console, counted};
use crate::options::Source;

#[derive(Args)]
pub struct Learn {
    /// A file, or a postgres:// URL
    gallery: PathBuf,
    /// Further labelled samples to learn from, which are not enrolled
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Print one JSON object, with rates as fractions
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
}

impl Learn {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let recogniser = Recogniser::open(&self.gallery)?;
        let further = (!self.inputs.is_empty()).then(|| self.source.open(&self.inputs)).transpose()?;
        let learning = self.source.run(console, |job| recogniser.learn(further.as_ref(), job))?;
        if self.json {
            return Ok(writeln!(out, "{}", serde_json::to_string(&learning)?)?);
        }
        let Learning { outcome, samples, before, learned } = learning;
        if let Some((before, learned)) = before.zip(learned) {
            let header = ["model", "rank-1", "EER", "mates named beside a tenth of strangers"];
            let mut table = TextTable::new("On held-out samples (%)", header);
            table.rows = vec![row("before", before), row("learned", learned)];
            writeln!(out, "{table}")?;
        }
        let gallery = redacted(&self.gallery);
        match outcome {
            LearningOutcome::Learned => {
                writeln!(out, "{gallery} has learned from {}", counted(samples, "sample", "samples"))
            }
            LearningOutcome::Kept if learned.is_some() => {
                writeln!(out, "{gallery} is unchanged, since learning did no better")
            }
            LearningOutcome::Kept => {
                writeln!(out, "{gallery} is unchanged, since too few samples are new since it learned")
            }
            LearningOutcome::Reverted => {
                writeln!(
                    out,
                    "{gallery} is back to cosine, since its layer was out of date and a new one did no better"
                )
            }
        }?;
        Ok(())
    }
}

fn row(name: &str, Validation { rank1, eer, mates_named }: Validation) -> Vec<String> {
    let percent = |rate: Option<f64>| rate.map_or("-".into(), |rate| format!("{:.1}", 100.0 * rate));
    vec![name.into(), percent(Some(rank1)), percent(Some(eer)), percent(mates_named)]
}
