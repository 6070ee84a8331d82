use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::Annotation;
use crosspose::eval::printable;

use super::identify::box_text;
use crate::console::Console;
use crate::options::Source;

#[derive(Args)]
pub struct Detect {
    /// Manifests, folders or images
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Print a JSON object on a line for each face
    #[arg(long)]
    json: bool,
    /// Write copies of the photos that have faces into this folder, with boxes and landmarks
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
}

impl Detect {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let input = self.source.open(&self.inputs)?;
        let faces = self.source.run(console, |job| {
            let faces = crosspose::detect(&input, job)?;
            if let Some(folder) = &self.draw {
                crosspose::draw(&input, &faces.iter().map(Annotation::from).collect::<Vec<_>>(), folder, job)?;
            }
            Ok(faces)
        })?;
        if faces.is_empty() {
            console.say("warning: no face was found");
        }
        for face in &faces {
            if self.json {
                writeln!(out, "{}", serde_json::to_string(face)?)?;
            } else {
                writeln!(out, "{}\t{}\t{:.2}", printable(&face.probe), box_text(face.bounds), face.score)?;
            }
        }
        Ok(())
    }
}
