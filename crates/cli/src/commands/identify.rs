use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use crosspose::eval::printable;
use crosspose::gallery::{Gallery, redacted};
use crosspose::{Annotation, Answer, IdentifyOptions, Match, Recogniser, RuleOptions, Status};

use crate::console::Console;
use crate::options::{Flags, PoseOverride, Source};

#[derive(Args)]
pub struct Identify {
    /// A file, or a postgres:// URL
    gallery: PathBuf,
    /// Manifests, folders or images
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// How many identities to list for each subject
    #[arg(long, value_name = "K", default_value_t = IdentifyOptions::default().top)]
    top: usize,
    /// Use a PostgreSQL gallery's HNSW index, which may miss some matches
    #[arg(long)]
    approximate: bool,
    /// Print a JSON object on a line for each subject
    #[arg(long)]
    json: bool,
    /// Write copies of the photos into this folder, with boxes and names
    #[arg(long, value_name = "DIR")]
    draw: Option<PathBuf>,
    #[command(flatten)]
    pose: PoseOverride,
    #[command(flatten)]
    rule: Flags<RuleOptions>,
    #[command(flatten)]
    source: Source,
}

impl Identify {
    pub fn run(self, console: &Console, out: &mut dyn Write) -> Result<()> {
        let rule = RuleOptions::configure(&self.rule.options()?)?;
        let options = IdentifyOptions { top: self.top, rule, approximate: self.approximate };
        // One search does not pay for an index.
        let recogniser = Recogniser::new(Gallery::open(&self.gallery)?)?;
        let mut input = self.source.open(&self.inputs)?;
        self.pose.apply(&mut input);
        let answers = self.source.run(console, |job| {
            let answers = recogniser.identify_all(&input, &options, job)?;
            if let Some(folder) = &self.draw {
                crosspose::draw(&input, &answers.iter().map(Annotation::from).collect::<Vec<_>>(), folder, job)?;
            }
            Ok(answers)
        })?;
        if answers.iter().any(|answer| answer.status != Status::NoFace && answer.matches.is_empty()) {
            console.say(&format!("warning: {} is empty, so every probe is unknown", redacted(&self.gallery)));
        }
        for answer in &answers {
            writeln!(out, "{}", if self.json { serde_json::to_string(answer)? } else { line(answer) })?;
        }
        Ok(())
    }
}

/// Three fields with tabs between them: the probe, its name or `unknown`, and the reasons.
fn line(answer: &Answer) -> String {
    let show = |(place, Match { identity, distance }): (usize, &Match)| match answer.far.filter(|_| place == 0) {
        Some(far) => format!("{} ({}, far {})", name(identity), rounded((*distance).into(), 4), rounded(far, 2)),
        None => format!("{} ({})", name(identity), rounded((*distance).into(), 4)),
    };
    let matches = answer.matches.iter().enumerate().map(show).collect::<Vec<_>>().join(", ");
    let mut reasons = match answer.status {
        Status::Match | Status::Unknown => matches,
        Status::Possible => format!("{}: {matches}", answer.status),
        Status::NoFace => answer.status.to_string(),
    };
    reasons.extend(answer.threshold.map(|threshold| format!("; threshold {}", rounded(threshold.into(), 4))));
    reasons.extend(answer.bounds.map(|bounds| format!("; box {}", box_text(bounds))));
    let identity = answer.identity.as_deref().map_or(Status::Unknown.to_string(), name);
    format!("{}\t{identity}\t{reasons}", printable(&answer.probe))
}

/// A name that could be read as a status is put in quotes, and so is one that starts with a quote.
fn name(identity: &str) -> String {
    let is_status = Status::ALL.iter().any(|status| status.name().eq_ignore_ascii_case(identity.trim()));
    if is_status || identity.starts_with('"') {
        format!("\"{}\"", printable(identity))
    } else {
        printable(identity).into()
    }
}

pub fn box_text(bounds: [i64; 4]) -> String {
    bounds.map(|value| value.to_string()).join(",")
}

/// A number to so many significant digits.
pub fn rounded(value: f64, digits: usize) -> String {
    let scientific = format!("{value:.*e}", digits - 1);
    let is_plain = value == 0.0 || (1e-4..1e7).contains(&value.abs());
    scientific.parse::<f64>().ok().filter(|_| is_plain).map_or(scientific, |plain| plain.to_string())
}
