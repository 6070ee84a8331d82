//! Taking a gallery elsewhere, and measuring its approximate index.

use std::io;
use std::path::Path;

use crosspose_core::Progress;
use crosspose_dataset::{NpyWriter, canonical_name, escape_cell};
use crosspose_gallery::{Added, Gallery, Problem, Query, Sample, Snapshot};
use crosspose_search::Euclidean;

use super::Recogniser;
use crate::enrolled::templates_of;
use crate::error::{Error, Result};
use crate::job::gallery_progress;
use crate::output::Output;

const RECALL_PROBES: usize = 50;
const RECALL_RANKS: usize = 10;
/// Samples that are copied at a time.
const COPY_BATCH: usize = 1024;

/// Visits every sample while a file is written. An error of the gallery's keeps its own message.
fn write_samples(snapshot: &Snapshot<'_>, mut write: impl FnMut(&Sample<'_>) -> io::Result<()>) -> io::Result<()> {
    snapshot.for_each(|sample| Ok(write(sample)?)).map_err(io::Error::other::<Box<dyn std::error::Error + Send + Sync>>)
}

impl Recogniser {
    /// Adds every sample to the gallery at `location`, all or none. If there is none, a whole copy appears there at once.
    pub fn copy_to(&self, location: &Path, progress: Progress<'_>) -> Result<Added> {
        if Gallery::open_if_present(location)?.is_none() {
            match self.gallery.snapshot()?.copy_to(location, &gallery_progress(progress, "copying")) {
                // Another process was first.
                Err(error) if matches!(error.problem, Problem::Exists) => {}
                copied => return Ok(copied?),
            }
        }
        let target = Self::new(Gallery::open(location)?)?;
        target.change(progress, |change| {
            let snapshot = self.gallery.snapshot()?;
            if self.model_of(&snapshot)?.fingerprint() != change.model.fingerprint() {
                return Err(target.problem(Problem::OtherModel));
            }
            let mut added = Added::default();
            let mut batch = Vec::new();
            snapshot.for_each(|sample| {
                batch.push(Sample { identity: canonical_name(&sample.identity), ..sample.clone() }.into_owned());
                if batch.len() == COPY_BATCH {
                    added += change.writer.add(&std::mem::take(&mut batch))?;
                }
                Result::Ok(())
            })?;
            added += change.writer.add(&batch)?;
            change.writer.add_strangers(&snapshot.strangers()?)?;
            Ok(added)
        })
    }

    /// Writes the templates to a new `.npy` file, and their labels to a new `.csv` beside it. Returns how many.
    pub fn export(&self, file: &Path) -> Result<usize> {
        let vectors = Output::for_vectors(file, &[])?.if_absent()?;
        let labels = Output::new(&file.with_extension("csv"), &[])?.if_absent()?;
        let snapshot = self.gallery.snapshot()?;
        if !snapshot.schema().euclidean {
            return Err(Error::NoEmbedding(self.model_of(&snapshot)?.method().name()));
        }
        vectors.write(|out| {
            let mut array = NpyWriter::new(snapshot.counts().samples, snapshot.schema().width, out)?;
            write_samples(&snapshot, |sample| array.push(&sample.template))?;
            array.finish()
        })?;
        labels.write(|out| {
            let mut table = csv::Writer::from_writer(out);
            table.write_record(["identity", "source"])?;
            write_samples(&snapshot, |sample| {
                let cells = [&sample.identity, &sample.source].map(|text| escape_cell(text).into_owned());
                Ok(table.write_record(cells)?)
            })?;
            table.flush()
        })?;
        Ok(snapshot.counts().samples)
    }

    /// The share of the ten nearest other identities that an approximate search finds, for up to 50 of the gallery's
    /// own templates. None if there are no other identities.
    pub fn approximate_recall(&self) -> Result<Option<f64>> {
        let snapshot = self.gallery.snapshot()?;
        let probes = templates_of(&snapshot.first_samples(RECALL_PROBES)?, snapshot.schema().width);
        let query = Query::new(&Euclidean, probes.rows(), RECALL_RANKS + 1);
        let exact = snapshot.search(&query)?;
        let approximate = snapshot.search(&Query { approximate: true, ..query })?;
        let mut hits = Vec::new();
        for (exact, found) in exact.iter().zip(&approximate) {
            // The nearest is the template itself, which any index finds.
            hits.extend(exact.iter().skip(1).map(|(wanted, _)| found.iter().any(|(name, _)| name == wanted)));
        }
        Ok((!hits.is_empty()).then(|| hits.iter().filter(|&&hit| hit).count() as f64 / hits.len() as f64))
    }
}
