//! Score files, in the two forms that Idiap's bob reads. A score is a similarity: the negated distance.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use crosspose_core::Vectors;
use crosspose_dataset::{Comparison, Error as FileError, Listing, Place, ReadOptions, ScoreFile, Search, escape_cell};
use crosspose_eval::{Identities, Label, Protocol, Roc, Summary, assess};

use super::labels::Labels;
use super::results::Evaluation;
use crate::error::{Error, Result};
use crate::output::Output;

const COLUMNS: [&str; 4] = ["probe_template_id", "probe_subject_id", "bio_ref_subject_id", "score"];
const PROBES_PER_BLOCK: usize = 64;

/// The file of this name in the folder of scores.
pub(super) fn score_file(folder: &Path, name: &str, listing: &Listing) -> Result<Output> {
    Output::new(&folder.join(name), &[&listing.whole().file])
}

/// Writes each probe's score for each enrolled identity: as `NAME.csv` with names, and as `NAME.txt` with 1 for a
/// genuine comparison and -1 for an impostor. What the camera rule leaves out is not scored.
pub(super) fn export(
    folder: &Path,
    name: &str,
    listing: &Listing,
    labels: &Labels,
    protocol: &Protocol,
    distances: &dyn Fn(Range<usize>) -> Vectors,
) -> Result<()> {
    let gallery = labels.select(&protocol.gallery);
    let enrolled = Identities::new(&gallery);
    let for_each_score = |visit: &mut dyn FnMut(usize, usize, f32) -> std::io::Result<()>| {
        for (block, rows) in protocol.probes.chunks(PROBES_PER_BLOCK).enumerate() {
            let block = distances(block * PROBES_PER_BLOCK..block * PROBES_PER_BLOCK + rows.len());
            for (&probe, row) in rows.iter().zip(block.rows().iter()) {
                let masked =
                    |(&enrolled, &distance)| if labels.is_left_out(probe, enrolled) { f32::INFINITY } else { distance };
                let row: Vec<f32> = protocol.gallery.iter().zip(row).map(masked).collect();
                for (identity, distance) in enrolled.nearest(&row).filter(|(_, distance)| distance.is_finite()) {
                    visit(probe, identity, 0.0 - distance)?;
                }
            }
        }
        Ok(())
    };
    score_file(folder, &format!("{name}.csv"), listing)?.write(|out| {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(COLUMNS)?;
        for_each_score(&mut |probe, identity, score| {
            // The row keeps apart two boxes in one image.
            let name = format!("{} #{}", listing.name(probe), probe + 1);
            for text in [&name, &labels.identities[labels.of_rows[probe].identity], &labels.identities[identity]] {
                writer.write_field(escape_cell(text).as_bytes())?;
            }
            Ok(writer.write_record([score.to_string()])?)
        })?;
        writer.flush()
    })?;
    score_file(folder, &format!("{name}.txt"), listing)?.write(|out: &mut dyn Write| {
        for_each_score(&mut |probe, identity, score| {
            writeln!(out, "{} {score}", if labels.of_rows[probe].identity == identity { 1 } else { -1 })
        })
    })
}

/// Assesses another system's scores, in any form that [`ScoreFile`] reads. Ranks need named scores in which every probe is
/// scored against every identity; other files give the verification rates alone. A note counts the failures to acquire.
pub fn import_scores(file: &Path, options: &ReadOptions) -> Result<Evaluation> {
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let ScoreFile { comparisons, failures } = ScoreFile::read(file, options)?;
    let searches = assess_searches(&name, &comparisons).map_err(|error| error.at(Place::file(file)))?;
    let summary = searches.or_else(|| assess_verification(&name, &comparisons));
    let summary = summary.ok_or_else(|| FileError::invalid(file, "it needs both genuine and impostor scores"))?;
    let mut notes = Vec::new();
    if failures > 0 {
        let all = failures + comparisons.len();
        let share = 100.0 * failures as f64 / all as f64;
        notes.push(format!(
            "{name} failed to acquire {failures} of {all} comparisons ({share:.1}%); its rates leave them out."
        ));
    }
    Ok(Evaluation { results: vec![summary], notes, ..Evaluation::default() })
}

/// None unless there are both genuine and impostor comparisons.
fn assess_verification(name: &str, comparisons: &[Comparison]) -> Option<Summary> {
    let distances = |genuine: bool| -> Vec<f32> {
        comparisons
            .iter()
            .filter(|comparison| comparison.genuine == genuine)
            .map(|comparison| comparison.distance)
            .collect()
    };
    Some(Summary::of_verification(name, &[&Roc::new(&distances(true), &distances(false))?]))
}

/// None unless every probe was compared with the same gallery.
fn assess_searches(name: &str, comparisons: &[Comparison]) -> Result<Option<Summary>> {
    let named = comparisons.iter().filter_map(|comparison| Some((comparison.search?, comparison.distance)));
    let mut named: Vec<(Search, f32)> = named.collect();
    named.sort_by_key(|(search, _)| (search.probe, search.reference_identity));
    let by_probe: Vec<&[(Search, f32)]> = named.chunk_by(|a, b| a.0.probe == b.0.probe).collect();
    let label = |identity| Label { identity, pose: None };
    let enrolled = |scores: &[(Search, f32)]| -> Vec<Label> {
        scores.iter().map(|(search, _)| label(search.reference_identity)).collect()
    };
    let gallery = by_probe.first().map_or_default(|scores| enrolled(scores));
    if gallery.len() < 2 || by_probe.iter().any(|scores| enrolled(scores) != gallery) {
        return Ok(None);
    }
    let probes: Vec<Label> = by_probe.iter().map(|scores| label(scores[0].0.probe_identity)).collect();
    let distances = |rows: Range<usize>| {
        Ok::<_, Error>(by_probe[rows].iter().flat_map(|scores| scores.iter().map(|&(_, distance)| distance)).collect())
    };
    Ok(Some(Summary::new(name, &[assess(&gallery, &probes, distances)?], &[])))
}
