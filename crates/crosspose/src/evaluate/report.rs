//! An evaluation as a file: a page, tables for a paper, or figures for a spreadsheet.

use std::io::{self, Write};
use std::path::Path;

use crosspose_dataset::{Error as FileError, escape_cell, extension};
use crosspose_eval::{Page, Summary};

use super::results::Evaluation;
use crate::error::Result;
use crate::output::{Output, first_bytes};

/// How a report in CSV begins. Such a file may be replaced, where any other CSV might be data.
const CSV_START: &[u8] = b"method,rank1,rank1_low,rank1_high,";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Html,
    Latex,
    Markdown,
    Csv,
}

/// A file that was found fit to take a report, in the format that its extension names.
pub(super) struct Report {
    output: Output,
    format: Format,
}

impl Report {
    /// Checks the file, which must not be one of `inputs`.
    pub fn new(file: &Path, inputs: &[&Path]) -> Result<Self> {
        let mut output = Output::new(file, inputs)?;
        if !first_bytes(file).is_ok_and(|start| start.starts_with(CSV_START)) {
            output = output.apart_from_data()?;
        }
        let format = match extension(file).as_str() {
            "html" | "htm" | "" => Format::Html,
            "tex" => Format::Latex,
            "md" | "markdown" => Format::Markdown,
            "csv" => Format::Csv,
            _ => return Err(FileError::invalid(file, "a report's name must end in .html, .tex, .md or .csv").into()),
        };
        Ok(Self { output, format })
    }

    /// Whether it has pictures of the worst mistakes.
    pub fn shows_mistakes(&self) -> bool {
        self.format == Format::Html
    }

    pub fn write(self, title: &str, evaluation: &Evaluation) -> Result<()> {
        let Evaluation { results, notes, mistakes, .. } = evaluation;
        let page = Page { title, notes, results, mistakes };
        self.output.write(|out| match self.format {
            Format::Html => out.write_all(page.html().as_bytes()),
            Format::Latex => out.write_all(page.latex().as_bytes()),
            Format::Markdown => out.write_all(page.markdown().as_bytes()),
            Format::Csv => write_csv(results, out),
        })
    }
}

/// A row for each method, with rates as fractions. A figure that does not exist is an empty cell.
fn write_csv(results: &[Summary], out: &mut dyn Write) -> io::Result<()> {
    let Some(first) = results.first() else { return Ok(()) };
    let poses: Vec<&str> = first.by_pose.iter().map(|group| group.pose.as_str()).collect();
    let mut writer = csv::Writer::from_writer(out);
    writer.write_field("method")?;
    writer.write_record(figures(first, &poses).into_iter().map(|(heading, _)| heading))?;
    for result in results {
        let cell = |figure: Option<f64>| figure.filter(|value| !value.is_nan()).map(|value| value.to_string());
        writer.write_field(escape_cell(&result.method).as_bytes())?;
        writer.write_record(figures(result, &poses).into_iter().map(|(_, figure)| cell(figure).unwrap_or_default()))?;
    }
    writer.flush()
}

/// A method's figures under their headings, which depend on `poses` alone.
fn figures(result: &Summary, poses: &[&str]) -> Vec<(String, Option<f64>)> {
    let pairs = result.pairs.as_ref();
    let plain = [
        ("rank1", Some(result.rank1)),
        ("rank1_low", Some(result.rank1_interval[0])),
        ("rank1_high", Some(result.rank1_interval[1])),
        ("rank5", Some(result.rank5)),
        ("rank10", Some(result.rank10)),
        ("map", Some(result.map)),
        ("accuracy", pairs.map(|pairs| pairs.accuracy)),
        ("accuracy_deviation", pairs.and_then(|pairs| pairs.accuracy_deviation)),
        ("p_value", result.paired_test.as_ref().map(|test| test.p_value)),
        ("auc", result.auc),
        ("eer", result.eer),
        ("fit_seconds", result.fit_seconds),
        ("match_seconds", result.match_seconds),
    ];
    let mut figures: Vec<_> = plain.into_iter().map(|(heading, figure)| (heading.to_owned(), figure)).collect();
    for point in &result.tar_at_far {
        figures.push((format!("tar_at_far_{}", point.target), point.tar));
    }
    for fpir in crosspose_eval::FPIR_TARGETS {
        figures.push((format!("fnir_at_fpir_{fpir}"), result.fnir_at(fpir).map(|point| point.fnir)));
    }
    for &pose in poses {
        let group = result.by_pose.iter().find(|group| group.pose == pose);
        figures.push((format!("rank1_at_pose_{pose}"), group.map(|group| group.rank1)));
    }
    figures
}
