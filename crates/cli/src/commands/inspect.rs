use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::Model;

use crate::facts::Facts;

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
        Facts::of(&Model::load(&self.model)?).write(self.json, out)
    }
}
