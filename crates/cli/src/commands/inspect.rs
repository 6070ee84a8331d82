use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::{Facts, Model};

#[derive(Args)]
pub struct Inspect {
    /// The model file
    model: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        write_facts(&Model::load(&self.model)?.facts(), self.json, out)
    }
}

pub fn write_facts(facts: &Facts, json: bool, out: &mut dyn Write) -> Result<()> {
    Ok(if json { writeln!(out, "{}", facts.to_json()) } else { write!(out, "{facts}") }?)
}
