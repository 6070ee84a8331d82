use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::{Method, Output, Training};

use super::inspect::describe;
use crate::console::Console;
use crate::options::{Learning, MethodParser, Source};

#[derive(Args)]
pub struct Train {
    /// A manifest, or a folder: DIR/<identity>/* or DIR/<identity>/<pose>/*
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// What to learn [default: adpr if the samples have poses, else kissme]
    #[arg(long, value_parser = MethodParser)]
    method: Option<Method>,
    /// The greatest distance that counts as the same identity
    #[arg(long, value_name = "DISTANCE")]
    threshold: Option<f32>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    learning: Learning,
}

impl Train {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let output = Output::for_model(&self.output, &self.source.files(&self.inputs))?;
        let training = Training { method: self.method, threshold: self.threshold, ..self.learning.training()? };
        let input = self.source.open(&self.inputs)?;
        let model = self.source.run(console, |job| training.train(&input, job))?;
        output.write(|file| file.write_all(&model.to_bytes()))?;
        writeln!(out, "wrote {}", self.output.display())?;
        describe(&model).write(false, out)
    }
}
