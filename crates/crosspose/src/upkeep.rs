//! Taking a gallery elsewhere, and measuring its approximate index.

use std::io;
use std::path::Path;

use crosspose_core::Vectors;
use crosspose_dataset::NpyWriter;
use crosspose_eval::spreadsheet_text;
use crosspose_gallery::{Added, Entry, Gallery, Query, Snapshot};
use crosspose_search::Euclidean;

use crate::error::{Error, Result};
use crate::output::Output;
use crate::recogniser::Recogniser;

const RECALL_PROBES: usize = 50;
const RECALL_RANKS: usize = 10;

/// Visits every entry while a file is written. An error of the gallery's keeps its own message.
fn write_entries(snapshot: &Snapshot<'_>, mut write: impl FnMut(&Entry<'_>) -> io::Result<()>) -> io::Result<()> {
    snapshot.for_each(|entry| Ok(write(entry)?)).map_err(io::Error::other::<Box<dyn std::error::Error + Send + Sync>>)
}

impl Recogniser {
    /// Adds every template to the gallery at `place`, all or none. That is created if need be.
    pub fn copy_to(&self, place: &Path) -> Result<Added> {
        Ok(Gallery::open_or_create(place, self.gallery.design())?.add_all(&self.gallery.snapshot()?)?)
    }

    /// Writes the templates to a new `.npy` file, and their labels to a new `.csv` beside it. Returns how many.
    pub fn export(&self, file: &Path) -> Result<usize> {
        let vectors = Output::for_vectors(file, &[])?.if_absent()?;
        let labels = Output::new(&file.with_extension("csv"), &[])?.if_absent()?;
        if !self.gallery.design().euclidean {
            return Err(Error::Options(format!(
                "{}'s templates are not plain vectors, so other tools cannot search them",
                self.model.method()
            )));
        }
        let snapshot = self.gallery.snapshot()?;
        vectors.write(|out| {
            let mut array = NpyWriter::new(snapshot.len(), self.gallery.design().width, out)?;
            write_entries(&snapshot, |entry| array.push(entry.template))?;
            array.finish()
        })?;
        labels.write(|out| {
            let mut table = csv::Writer::from_writer(out);
            table.write_record(["identity", "source"])?;
            write_entries(&snapshot, |entry| {
                Ok(table
                    .write_record([entry.identity, &entry.source].map(|text| spreadsheet_text(text).into_owned()))?)
            })?;
            table.flush()
        })?;
        Ok(snapshot.len())
    }

    /// The share of the ten nearest other identities that an approximate search finds, for up to 50 of the gallery's
    /// own templates. None if there are no other identities.
    pub fn approximate_recall(&self) -> Result<Option<f64>> {
        let (snapshot, mut probes, mut seen) = (self.gallery.snapshot()?, Vec::new(), 0usize);
        snapshot.for_each(|entry| {
            probes.extend(
                seen.is_multiple_of(snapshot.len().div_ceil(RECALL_PROBES))
                    .then_some(entry.template)
                    .into_iter()
                    .flatten(),
            );
            seen += 1;
            Result::Ok(())
        })?;
        let probes = Vectors::new(probes, self.gallery.design().width);
        let search = |approximate| {
            snapshot.search(&Query { approximate, ..Query::new(&Euclidean, probes.rows(), RECALL_RANKS + 1) })
        };
        let (exact, found) = (search(false)?, search(true)?);
        // The nearest is the template itself, which any index finds.
        let wanted = exact
            .iter()
            .zip(&found)
            .flat_map(|(exact, found)| exact.iter().skip(1).map(|one| found.iter().any(|other| other.0 == one.0)));
        let hits: Vec<bool> = wanted.collect();
        Ok((!hits.is_empty()).then(|| hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64))
    }
}
