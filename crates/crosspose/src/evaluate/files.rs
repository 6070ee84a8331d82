//! An evaluation with the files around it: lists of pairs, other systems' scores, and reports.

use std::path::{Path, PathBuf};

use crosspose_dataset::{Error as FileError, ReadOptions, is_pair_list, read_pairs};

use super::plan::Plan;
use super::report::Report;
use super::results::Evaluation;
use super::scores::import_scores;
use crate::error::Result;
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;

/// The number of mistakes that a page shows.
const MISTAKES_SHOWN: usize = 12;

/// The files that an evaluation reads and writes, apart from its samples.
#[derive(Debug, Clone, Default)]
pub struct Files {
    /// A list of pairs to verify, in any form that [`read_pairs`] takes.
    pub pairs: Option<PathBuf>,
    /// Other systems' scores, which join the results.
    pub imported_scores: Vec<PathBuf>,
    /// Reports to write, each as HTML, LaTeX, Markdown or CSV by its extension.
    pub reports: Vec<PathBuf>,
    /// Further files that no output may replace.
    pub protected: Vec<PathBuf>,
    /// How to read the pairs and the scores.
    pub reading: ReadOptions,
}

/// The input and the list of pairs that a user means. An input that is itself a list of pairs counts as that, and pairs
/// with no other input are of the images in their folder.
pub fn locate_pairs(
    input: Option<PathBuf>,
    pairs: Option<PathBuf>,
    reading: &ReadOptions,
) -> (Option<PathBuf>, Option<PathBuf>) {
    let list = match (input, pairs) {
        (None, Some(list)) => list,
        (Some(list), None) if is_pair_list(&list, reading) => list,
        given => return given,
    };
    let folder = list.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    (Some(folder.into()), Some(list))
}

impl Plan {
    /// Evaluates the input if there is one, adds the imported scores, and writes the reports. Outputs are checked first.
    pub fn evaluate_with_files(mut self, input: Option<&Input>, files: &Files, job: &Job<'_>) -> Result<Evaluation> {
        let source = input.map(|input| input.listing.whole().file);
        let named = source.iter().chain(&files.imported_scores).chain(&files.pairs).chain(&files.protected);
        let mut inputs: Vec<&Path> = named.map(PathBuf::as_path).collect();
        inputs.extend(input.and_then(Input::vectors).map(|(file, _)| file));
        let reports = files.reports.iter().map(|file| Report::new(file, &inputs)).collect::<Result<Vec<_>>>()?;
        if let Some(folder) = &self.scores {
            require_apart_from_scores(folder, &inputs)?;
        }
        let imported = files.imported_scores.iter().map(|file| import_scores(file, &files.reading));
        let imported = imported.collect::<Result<Vec<_>>>()?;

        if reports.iter().any(Report::shows_mistakes) {
            self.mistakes = MISTAKES_SHOWN;
        }
        if let Some((list, input)) = files.pairs.as_ref().zip(input) {
            self.pairs = Some(read_pairs(list, &input.listing, &files.reading)?);
        }
        let mut evaluation = input.map(|input| self.evaluate(input, job)).transpose()?.unwrap_or_default();
        for Evaluation { results, notes, .. } in imported {
            evaluation.results.extend(results);
            evaluation.notes.extend(notes);
        }
        let title = format!("crosspose: {}", inputs.first().unwrap_or(&Path::new("")).display());
        for report in reports {
            report.write(&title, &evaluation)?;
        }
        Ok(evaluation)
    }
}

/// Fails if an input lies in the folder of scores, under a name that those could take.
fn require_apart_from_scores(folder: &Path, inputs: &[&Path]) -> Result<()> {
    let Ok(folder) = folder.canonicalize() else { return Ok(()) };
    for &file in inputs {
        let method = file.file_stem().and_then(|stem| stem.to_str()?.split('-').next()?.parse::<Method>().ok());
        if method.is_some() && file.canonicalize().is_ok_and(|file| file.parent() == Some(&folder)) {
            return Err(FileError::invalid(
                file,
                "this input could be written over by `scores`; choose another folder",
            )
            .into());
        }
    }
    Ok(())
}
