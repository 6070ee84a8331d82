use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{ArgGroup, Args};
use crosspose::Method;
use crosspose::eval::{printable, summary_tables};
use crosspose::evaluate::{Files, Plan, locate_pairs};

use crate::console::Console;
use crate::options::{Flags, MethodParser, Source};

#[derive(Args)]
#[command(group(ArgGroup::new("samples").args(["input", "pairs"]).multiple(true)))]
pub struct Evaluate {
    /// A manifest, a list of pairs, or a folder: DIR/<identity>/* or DIR/<identity>/<pose>/*
    #[arg(required_unless_present_any = ["import_scores", "pairs"])]
    input: Option<PathBuf>,
    /// Verify these pairs: LFW's pairs.txt, CFP's protocol folder, or a table of a,b,same,fold
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// Repeat it for several; nearest and cosine are always added [default: auto]
    #[arg(long = "method", value_name = "METHOD", value_parser = MethodParser, value_delimiter = ',', requires = "samples")]
    methods: Vec<Method>,
    /// Run every method that the input allows, and list the others with the reason
    #[arg(long, conflicts_with = "methods", requires = "samples")]
    all_methods: bool,
    /// Print one JSON object, with rates as fractions
    #[arg(long)]
    json: bool,
    /// Write a page with curves and mistakes (.html), or tables (.tex, .md, .csv); repeat it for several
    #[arg(long = "report", value_name = "FILE")]
    reports: Vec<PathBuf>,
    /// Write every score into this folder, in the forms that bob reads
    #[arg(long, value_name = "DIR", requires = "samples")]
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
        let options = self.planning.options()?;
        let plan =
            if self.all_methods { Plan::for_all_methods(&options)? } else { Plan::configure(&self.methods, &options)? };
        let plan = Plan { scores: self.scores, ..plan };
        let reading = self.source.reading()?;
        let (input, pairs) = locate_pairs(self.input, self.pairs, &reading);
        let protected = self.source.files(&[]).into_iter().map(Path::to_owned).collect();
        let files = Files { pairs, imported_scores: self.import_scores, reports: self.reports, protected, reading };
        let evaluation = self.source.run(console, |job| {
            let input = input.map(|file| self.source.open(&[file])).transpose()?;
            plan.evaluate_with_files(input.as_ref(), &files, job)
        })?;

        if self.json {
            return Ok(writeln!(out, "{}", serde_json::to_string(&evaluation)?)?);
        }
        for note in &evaluation.notes {
            writeln!(out, "{}", printable(note))?;
        }
        for table in summary_tables(&evaluation.results) {
            write!(out, "\n{table}")?;
        }
        Ok(())
    }
}
