use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use crosspose::dataset::{Listing, ReadOptions, Record, extension, is_vector_file};
use crosspose::{Input, Model, ModelSource, RuleOptions, Status, Verdict};

use super::identify::rounded;
use crate::console::Console;
use crate::options::{Flags, Untrained, WeightFiles};

#[derive(Args)]
#[command(override_usage = "crosspose verify [OPTIONS] <MODEL | --faces | --objects> <A> <B>")]
pub struct Verify {
    /// The model file, unless a flag stands for it. Then the probe A, and B as if that were enrolled. Each is an image, a
    /// manifest of one row, or a file of one vector
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    untrained: Untrained,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    rule: Flags<RuleOptions>,
    #[command(flatten)]
    weights: WeightFiles,
}

impl Verify {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let (trained, a, b) = match (&self.files[..], self.untrained.or(None)?) {
            ([model, a, b], _) => (Some(Model::load(model)?), a, b),
            ([a, b], ModelSource::Faces | ModelSource::Objects) => (None, a, b),
            _ => bail!("give a model, --faces or --objects, and then the two samples to compare"),
        };
        let source = self.untrained.or(trained.as_ref())?;
        let rule = RuleOptions::configure(&self.rule.options()?)?;
        let verdict = console.run(self.weights.given(), false, |job| {
            let model = source.model(None, job)?;
            model.verify(&open(a, &model)?, &open(b, &model)?, rule, job)
        })?;
        Ok(writeln!(out, "{}", if self.json { serde_json::to_string(&verdict)? } else { line(verdict) })?)
    }
}

fn line(Verdict { distance, same, threshold, status, far }: Verdict) -> String {
    let word = match same {
        Some(true) => "same",
        Some(false) => "different",
        None => return format!("undecided: distance {distance}, and too little is known to judge it"),
    };
    let mut line = format!("{word}: distance {distance}");
    line.extend(threshold.map(|threshold| format!(", threshold {threshold}")));
    line.extend(far.map(|far| format!(", far {}", rounded(far, 2))));
    if status == Status::Possible {
        line += ", which is a possible match";
    }
    line
}

fn open(file: &Path, model: &Model) -> crosspose::Result<Input<'static>> {
    let kind = extension(file);
    let is_text_vector = model.features().recipe().is_none()
        && matches!(&*kind, "csv" | "tsv" | "txt")
        && Listing::open(&[file]).is_err();
    if is_text_vector || is_vector_file(file) {
        let listing = Listing::from_records(file, vec![Record::default()]);
        return Input::with_vector_file(listing, file, &ReadOptions::default());
    }
    Ok(Input::images(Listing::open(&[file])?))
}
