use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use crosspose::dataset::{Listing, Record, VectorOptions, extension};
use crosspose::{Input, Model};

use crate::console::Console;
use crate::options::Deciding;

#[derive(Args)]
pub struct Verify {
    /// The model file
    model: PathBuf,
    /// The probe: an image, a manifest of one row, or a file of one vector
    a: PathBuf,
    /// The sample to compare it with, as if that were enrolled
    b: PathBuf,
    #[command(flatten)]
    deciding: Deciding,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// A folder or file with the network's weights
    #[arg(long, value_name = "PATH", env = "CROSSPOSE_WEIGHTS")]
    weights: Option<PathBuf>,
}

impl Verify {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let mut model = Model::load(&self.model)?;
        self.deciding.apply(model.decision_mut())?;
        let (a, b) = (open(&self.a, &model)?, open(&self.b, &model)?);
        let verdict = console.run(self.weights, false, |job| model.verify(&a, &b, job))?;
        match verdict.same.zip(verdict.threshold) {
            _ if self.json => writeln!(out, "{}", serde_json::to_string(&verdict)?)?,
            Some((same, threshold)) => {
                writeln!(
                    out,
                    "{}: distance {}, threshold {threshold}",
                    if same { "same" } else { "different" },
                    verdict.distance
                )?;
            }
            None => writeln!(out, "undecided: distance {}, and the model has no threshold", verdict.distance)?,
        }
        Ok(())
    }
}

fn open(file: &Path, model: &Model) -> Result<Input<'static>> {
    let kind = extension(file);
    let is_text_vector = model.features().recipe().is_none()
        && matches!(&*kind, "csv" | "tsv" | "txt")
        && Listing::open(&[file]).is_err();
    if is_text_vector || matches!(&*kind, "npy" | "npz" | "mat") {
        let listing = Listing::from_records(file, vec![Record::default()]);
        return Ok(Input::with_vector_file(listing, file, &VectorOptions::default())?);
    }
    Ok(Input::images(Listing::open(&[file])?))
}
