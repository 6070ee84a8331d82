use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::eval::printable;
use crosspose::{Answer, Match, Recogniser};

use crate::console::Console;
use crate::options::{Deciding, PoseOverride, Source};

#[derive(Args)]
pub struct Identify {
    /// A file, or a postgres:// URL
    gallery: PathBuf,
    /// Manifests, folders or images
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// How many identities to list for each probe
    #[arg(long, value_name = "K", default_value_t = 5)]
    top: usize,
    #[command(flatten)]
    deciding: Deciding,
    /// Use a PostgreSQL gallery's HNSW index, which may miss some matches
    #[arg(long)]
    approximate: bool,
    /// Print a JSON object on a line for each probe
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pose: PoseOverride,
    #[command(flatten)]
    source: Source,
}

impl Identify {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let mut recogniser = Recogniser { approximate: self.approximate, ..Recogniser::open(&self.gallery)? };
        self.deciding.apply(recogniser.model.decision_mut())?;
        let mut input = self.source.open(&self.inputs)?;
        self.pose.apply(&mut input);
        let answers = self.source.run(console, |job| recogniser.identify(&input, self.top, job))?;
        if answers.iter().all(|answer| answer.matches.is_empty()) {
            console.say(&format!("warning: {} is empty, so every probe is unknown", self.gallery.display()));
        }
        for answer in &answers {
            writeln!(out, "{}", if self.json { serde_json::to_string(answer)? } else { line(answer) })?;
        }
        Ok(())
    }
}

fn line(Answer { probe, identity, matches }: &Answer) -> String {
    let show = |Match { identity, distance }: &Match| format!("{} ({distance})", printable(identity));
    let matches: Vec<String> = matches.iter().map(show).collect();
    format!("{}\t{}\t{}", printable(probe), printable(identity.as_deref().unwrap_or("unknown")), matches.join(", "))
}
