//! Score files, in the two forms that Idiap's bob reads. A score is a similarity: the negated distance.

use std::collections::HashMap;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use crosspose_core::Vectors;
use crosspose_dataset::{Error as FileError, Listing, Place, Table, read_labelled_scores};
use crosspose_eval::{Identities, Label, Protocol, Roc, Summary, assess, spreadsheet_text};

use super::labels::Labels;
use crate::error::{Error, Result};
use crate::output::Output;

const COLUMNS: [&str; 4] = ["probe_template_id", "probe_subject_id", "bio_ref_subject_id", "score"];
const PROBES_PER_BLOCK: usize = 64;

/// Writes each probe's score for each enrolled identity: as `NAME.csv` with names, and as `NAME.txt` with 1 for a
/// genuine comparison and -1 for an impostor.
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
                enrolled.nearest(row).try_for_each(|(identity, distance)| visit(probe, identity, 0.0 - distance))?;
            }
        }
        Ok(())
    };
    Output::new(&folder.join(format!("{name}.csv")), &[&listing.whole().file])?.write(|out| {
        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(COLUMNS)?;
        for_each_score(&mut |probe, identity, score| {
            // The row keeps apart two boxes in one image.
            let name = format!("{} #{}", listing.name(probe), probe + 1);
            for text in [&name, &labels.identities[labels.of_rows[probe].identity], &labels.identities[identity]] {
                writer.write_field(spreadsheet_text(text).as_bytes())?;
            }
            Ok(writer.write_record([score.to_string()])?)
        })?;
        writer.flush()
    })?;
    Output::new(&folder.join(format!("{name}.txt")), &[&listing.whole().file])?.write(|out: &mut dyn Write| {
        for_each_score(&mut |probe, identity, score| {
            writeln!(out, "{} {score}", if labels.of_rows[probe].identity == identity { 1 } else { -1 })
        })
    })
}

/// Assesses another system's similarity scores, from either form that is exported. Ranks need named scores in which
/// every probe is scored against every identity; other files give the verification rates alone.
pub fn import_scores(file: &Path) -> Result<Summary> {
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let comparisons = if let Some(table) =
        Table::read(file, &COLUMNS).ok().filter(|table| COLUMNS[..3].iter().any(|name| table.column(name).is_some()))
    {
        let named = NamedScores::read(&table)?;
        if let Some(summary) = named.as_searches(&name).map_err(|error| error.at(Place::file(file)))? {
            return Ok(summary);
        }
        named
            .comparisons
            .iter()
            .map(|&(probe, identity, distance)| (named.probes[probe].identity == identity, distance))
            .collect()
    } else {
        read_labelled_scores(file)?.into_iter().map(|(genuine, score)| (genuine, -score)).collect::<Vec<_>>()
    };
    let [genuine, impostor] =
        [true, false].map(|kind| comparisons.iter().filter(|c| c.0 == kind).map(|c| c.1).collect::<Vec<_>>());
    let roc = Roc::new(&genuine, &impostor)
        .ok_or_else(|| FileError::invalid(file, "it needs both genuine and impostor scores"))?;
    Ok(Summary::of_verification(&name, &[&roc]))
}

struct NamedScores {
    probes: Vec<Label>,
    /// A probe, an identity and their distance.
    comparisons: Vec<(usize, usize, f32)>,
}

impl NamedScores {
    fn read(table: &Table) -> Result<Self> {
        COLUMNS[1..].iter().try_for_each(|name| table.required(name).map(drop))?;
        let [probe, subject, reference, score] = COLUMNS.map(|name| table.column(name));
        let probe = probe.or(table.column("probe_key")).or(table.column("probe_reference_id"));
        let (mut scores, mut identities, mut probes) =
            (Self { probes: Vec::new(), comparisons: Vec::new() }, HashMap::new(), HashMap::new());
        table.for_each_row(|row| {
            let (Some(subject), Some(reference), Some(score)) =
                (row.text(subject)?, row.text(reference)?, row.number(score)?)
            else {
                return Err(row.invalid(format!("each row needs {}", COLUMNS[1..].join(", "))));
            };
            if !(score as f32).is_finite() {
                return Err(row.invalid("the score is too large; rescale the scores"));
            }
            let [identity, reference] = [subject, reference].map(|name| {
                let next = identities.len();
                *identities.entry(name.to_owned()).or_insert(next)
            });
            // With no name for the probe, each row is a comparison of its own.
            let key = (identity, row.text(probe)?.map_or_else(|| row.number.to_string(), str::to_owned));
            let probe = *probes.entry(key).or_insert_with(|| {
                scores.probes.push(Label { identity, pose: None });
                scores.probes.len() - 1
            });
            scores.comparisons.push((probe, reference, -score as f32));
            Ok(())
        })?;
        scores.comparisons.sort_by_key(|&(probe, identity, _)| (probe, identity));
        Ok(scores)
    }

    /// None unless every probe was compared with the same gallery.
    fn as_searches(&self, name: &str) -> Result<Option<Summary>> {
        let searches: Vec<_> = self.comparisons.chunk_by(|a, b| a.0 == b.0).collect();
        let identities = |search: &[(usize, usize, f32)]| {
            search.iter().map(|c| Label { identity: c.1, pose: None }).collect::<Vec<_>>()
        };
        let gallery = searches.first().map(|search| identities(search)).unwrap_or_default();
        if gallery.len() < 2 || searches.iter().any(|search| identities(search) != gallery) {
            return Ok(None);
        }
        let distances = |rows: Range<usize>| {
            Ok::<_, Error>(searches[rows].iter().flat_map(|search| search.iter().map(|c| c.2)).collect())
        };
        Ok(Some(Summary::new(name, &[assess(&gallery, &self.probes, distances)?], &[])))
    }
}
