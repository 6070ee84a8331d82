use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use crosspose::eval::{Page, summary_tables};
use crosspose::evaluate::{Evaluation, Plan, import_scores};
use crosspose::{Method, Output};

use crate::console::Console;
use crate::options::{Flags, MethodParser, Source};

const MISTAKES_SHOWN: usize = 12;

#[derive(Args)]
pub struct Evaluate {
    /// A manifest, or a folder: DIR/<identity>/* or DIR/<identity>/<pose>/*
    #[arg(required_unless_present = "import_scores")]
    input: Option<PathBuf>,
    /// Repeat it for several; nearest and cosine are always added [default: auto]
    #[arg(long = "method", value_name = "METHOD", value_parser = MethodParser, value_delimiter = ',', requires = "input")]
    methods: Vec<Method>,
    /// Run every method
    #[arg(long, conflicts_with = "methods", requires = "input")]
    all_methods: bool,
    /// Print one JSON object, with rates as fractions
    #[arg(long)]
    json: bool,
    /// Write a self-contained page with the curves, the pose matrix and the worst mistakes
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write every score into this folder, in the forms that bob reads
    #[arg(long, value_name = "DIR", requires = "input")]
    scores: Option<PathBuf>,
    /// Add another system's scores to the results
    #[arg(long, value_name = "FILE")]
    import_scores: Vec<PathBuf>,
    #[command(flatten)]
    planning: Flags<Plan>,
    #[command(flatten)]
    source: Source,
}

impl Evaluate {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let inputs: Vec<PathBuf> = self.input.iter().chain(&self.import_scores).cloned().collect();
        let report = self
            .report
            .as_deref()
            .map(|file| Output::new(file, &self.source.files(&inputs))?.apart_from_data())
            .transpose()?;
        if let Some(folder) = self.scores.as_ref().and_then(|folder| folder.canonicalize().ok()) {
            let is_at_risk = |file: &&Path| {
                let method = file.file_stem().and_then(|stem| stem.to_str()?.split('-').next()?.parse::<Method>().ok());
                method.is_some() && file.canonicalize().is_ok_and(|file| file.parent() == Some(&folder))
            };
            if let Some(file) = self.source.files(&inputs).into_iter().find(is_at_risk) {
                bail!("{}: this input could be written over by --scores; choose another folder", file.display());
            }
        }
        let imported = self
            .import_scores
            .iter()
            .map(|file| import_scores(file, &self.source.reading()?))
            .collect::<crosspose::Result<Vec<_>>>()?;
        let methods = if self.all_methods { &Method::ALL[..] } else { &self.methods };
        let plan = Plan {
            scores: self.scores,
            mistakes: if report.is_some() { MISTAKES_SHOWN } else { 0 },
            ..Plan::configure(methods, &self.planning.options()?)?
        };
        let mut evaluation = match &self.input {
            Some(file) => self.source.run(console, |job| plan.evaluate(&self.source.open(&[file])?, job))?,
            None => Evaluation::default(),
        };
        for Evaluation { results, notes, .. } in imported {
            evaluation.results.extend(results);
            evaluation.notes.extend(notes);
        }

        let Evaluation { results, notes, mistakes, .. } = &evaluation;
        if let Some(report) = report {
            let title = format!("crosspose: {}", inputs[0].display());
            report.write(|file| file.write_all(Page { title: &title, notes, results, mistakes }.html().as_bytes()))?;
        }
        if self.json {
            return Ok(writeln!(out, "{}", serde_json::to_string(&evaluation)?)?);
        }
        notes.iter().try_for_each(|note| writeln!(out, "{note}"))?;
        Ok(summary_tables(results).iter().try_for_each(|table| write!(out, "\n{table}"))?)
    }
}
