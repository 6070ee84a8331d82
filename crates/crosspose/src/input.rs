//! Samples, with the source of their features.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crosspose_core::{MAX_MAGNITUDE, Vectors, check_values};
use crosspose_dataset::{Listing, PoseNames, VectorFile, VectorOptions};
use crosspose_features::Extractor;

use crate::error::{Error, Result};
use crate::extraction::{Treatment, Treatments, extract, require_images};
use crate::job::Job;

/// Listed samples whose features come from their images, or from a file of vectors.
#[derive(Debug, Clone)]
pub struct Input {
    /// The samples.
    pub listing: Listing,
    ready: Option<(PathBuf, Vectors)>,
}

/// Features for some of an input's samples.
#[derive(Debug, Clone)]
pub(crate) struct Batch<'a> {
    /// Indices in the listing, in rising order.
    pub rows: Vec<usize>,
    pub features: Cow<'a, Vectors>,
}

impl Input {
    /// Samples whose features will be computed from their images.
    pub fn images(listing: Listing) -> Self {
        Self { listing, ready: None }
    }

    /// Samples with ready features: row i of the file belongs to sample i.
    pub fn with_vector_file(listing: Listing, file: &Path, options: &VectorOptions) -> Result<Self> {
        let VectorFile { values, width } = VectorFile::read(file, listing.records().len(), options)?;
        Ok(Self { listing, ready: Some((file.into(), Vectors::new(values, width))) })
    }

    /// Samples with ready features that are already in memory.
    pub fn with_vectors(listing: Listing, vectors: Vectors) -> Result<Self> {
        match listing.records().len() {
            labels if labels == vectors.len() => Ok(Self { listing, ready: Some(("the vectors".into(), vectors)) }),
            labels => Err(crosspose_core::Error::LabelCount { what: "records", rows: vectors.len(), labels }.into()),
        }
    }

    /// The file and width of the ready features, if there are any.
    pub(crate) fn ready(&self) -> Option<(&Path, usize)> {
        self.ready.as_ref().map(|(file, vectors)| (file.as_path(), vectors.width()))
    }

    /// Finds what would stop [`Self::read`] and can be found quickly.
    pub(crate) fn check(&self, rows: &[usize], job: &Job<'_>) -> Result<()> {
        if self.ready.is_some() || job.skip_broken.is_some() { Ok(()) } else { require_images(&self.listing, rows) }
    }

    /// The features of those `rows` that can be read, of which there is at least one.
    pub(crate) fn read(
        &self,
        rows: &[usize],
        extractor: Option<&Extractor>,
        treatment: Treatments<'_>,
        job: &Job<'_>,
    ) -> Result<Batch<'_>> {
        let batch = match (&self.ready, extractor) {
            (Some(_), _) if rows.iter().any(|&row| treatment(row) != Treatment::None) => {
                return Err(Error::Options("lowering the resolution needs images, not --vectors".into()));
            }
            (Some((file, vectors)), _) => self.select(file, vectors, rows, job)?,
            (None, Some(extractor)) => {
                let (rows, features) = extract(&self.listing, rows, extractor, treatment, job)?;
                Batch { rows, features: Cow::Owned(features) }
            }
            (None, None) => {
                return Err(Error::Options(
                    "this model was trained on ready vectors, so it needs --vectors, not images".into(),
                ));
            }
        };
        if batch.rows.is_empty() && !rows.is_empty() {
            return Err(self.listing.whole().invalid("none of the samples could be read").into());
        }
        Ok(batch)
    }

    fn select<'a>(&self, file: &Path, vectors: &'a Vectors, rows: &[usize], job: &Job<'_>) -> Result<Batch<'a>> {
        let mut kept = Vec::with_capacity(rows.len());
        for &row in rows {
            match check_values(vectors.rows().slice(row..row + 1)) {
                Err(crosspose_core::Error::BadValue { column, value, .. }) => {
                    let problem = format!(
                        "value {} of its vector (row {row} of {}, counting from 0) is {value:e}; values must be finite and \
                         within ±{MAX_MAGNITUDE:e}",
                        column + 1,
                        file.display()
                    );
                    job.skip(self.listing.place(row).invalid(problem).into())?;
                }
                _ => kept.push(row),
            }
        }
        let features =
            if kept.len() == vectors.len() { Cow::Borrowed(vectors) } else { Cow::Owned(vectors.rows().select(&kept)) };
        Ok(Batch { rows: kept, features })
    }

    /// A sample's pose in degrees, if it has one.
    pub(crate) fn pose(&self, row: usize, names: &PoseNames) -> Result<Option<f64>> {
        let degrees = self.listing.records()[row].pose.as_ref().map(|pose| names.degrees(pose)).transpose();
        Ok(degrees.map_err(|problem| self.listing.place(row).invalid(problem))?)
    }
}
