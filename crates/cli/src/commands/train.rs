use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::{Method, Output, Training};

use crate::console::Console;
use crate::options::{Flags, MethodParser, Source};

#[derive(Args)]
pub struct Train {
    /// A manifest, or a folder: DIR/<identity>/* or DIR/<identity>/<pose>/*
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// What to learn
    #[arg(long, value_parser = MethodParser, default_value_t)]
    method: Method,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    training: Flags<Training>,
}

impl Train {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let output = Output::for_model(&self.output, &self.source.files(&self.inputs))?.apart_from_data()?;
        let training = Training::configure(&[self.method], &self.training.options()?)?;
        let input = self.source.open(&self.inputs)?;
        let model = self.source.run(console, |job| training.train(&input, job))?;
        output.write(|file| file.write_all(&model.to_bytes()))?;
        if let Some(warning) = model.calibration_warning() {
            console.say(&format!("warning: {warning}"));
        }
        writeln!(out, "wrote {}", self.output.display())?;
        Ok(write!(out, "{}", model.facts())?)
    }
}
