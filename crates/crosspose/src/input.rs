//! Samples, with the source of their features.

use std::path::{Path, PathBuf};

use crosspose_core::{CowRows, MAX_MAGNITUDE, Rows, check_values};
use crosspose_dataset::{Listing, PoseNames, VectorFile, VectorOptions};
use crosspose_features::{Extractor, Picture};

use crate::error::{Error, Result};
use crate::extraction::{Treatment, Treatments, extract, image_path, require_images};
use crate::job::Job;

/// Listed samples whose features come from their images, or are ready.
#[derive(Clone)]
pub struct Input<'a> {
    /// The samples.
    pub listing: Listing,
    source: Source<'a>,
}

#[derive(Clone)]
enum Source<'a> {
    Files,
    Pictures(&'a (dyn Fn(usize) -> Picture + Sync)),
    Ready(PathBuf, CowRows<'a>),
}

/// Features for some of an input's samples.
#[derive(Debug, Clone)]
pub(crate) struct Batch<'a> {
    /// Indices in the listing, in rising order.
    pub rows: Vec<usize>,
    pub features: CowRows<'a>,
}

impl std::fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").field("listing", &self.listing).finish_non_exhaustive()
    }
}

impl<'a> Input<'a> {
    /// Samples whose features will be computed from their image files.
    pub fn images(listing: Listing) -> Self {
        Self { listing, source: Source::Files }
    }

    /// Samples whose images are in memory: `picture` gives that of sample i, when it is needed.
    pub fn with_pictures(listing: Listing, picture: &'a (dyn Fn(usize) -> Picture + Sync)) -> Self {
        Self { listing, source: Source::Pictures(picture) }
    }

    /// Samples with ready features: row i of the file belongs to sample i.
    pub fn with_vector_file(listing: Listing, file: &Path, options: &VectorOptions) -> Result<Self> {
        let VectorFile { values, width } = VectorFile::read(file, listing.records().len(), options)?;
        Ok(Self { listing, source: Source::Ready(file.into(), crosspose_core::Vectors::new(values, width).into()) })
    }

    /// Samples with ready features that are already in memory, owned or borrowed.
    pub fn with_vectors(listing: Listing, vectors: impl Into<CowRows<'a>>) -> Result<Self> {
        let vectors = vectors.into();
        match (listing.records().len(), vectors.rows().len()) {
            (labels, rows) if labels == rows => {
                Ok(Self { listing, source: Source::Ready("the vectors".into(), vectors) })
            }
            (labels, rows) => Err(crosspose_core::Error::LabelCount { what: "records", rows, labels }.into()),
        }
    }

    /// The file and width of the ready features, if there are any.
    pub(crate) fn ready(&self) -> Option<(&Path, usize)> {
        if let Source::Ready(file, vectors) = &self.source { Some((file, vectors.rows().width())) } else { None }
    }

    /// The index of every sample.
    pub(crate) fn all(&self) -> Vec<usize> {
        (0..self.listing.records().len()).collect()
    }

    /// A sample's whole image.
    pub(crate) fn picture(&self, row: usize) -> Result<Picture> {
        match self.source {
            Source::Pictures(picture) => Ok(picture(row)),
            _ => Ok(Picture::open(&image_path(&self.listing, row)?)?),
        }
    }

    /// Finds what would stop [`Self::read`] and can be found quickly.
    pub(crate) fn check(&self, rows: &[usize], job: &Job<'_>) -> Result<()> {
        match self.source {
            Source::Files if job.skip_broken.is_none() => require_images(&self.listing, rows),
            _ => Ok(()),
        }
    }

    /// The features of those `rows` that can be read, of which there is at least one.
    pub(crate) fn read(
        &self,
        rows: &[usize],
        extractor: Option<&Extractor>,
        treatment: Treatments<'_>,
        job: &Job<'_>,
    ) -> Result<Batch<'_>> {
        let batch = match (&self.source, extractor) {
            (Source::Ready(..), _) if rows.iter().any(|&row| treatment(row) != Treatment::None) => {
                return Err(Error::Options("lowering the resolution needs images, not --vectors".into()));
            }
            (Source::Ready(file, vectors), _) => self.select(file, vectors.rows(), rows, job)?,
            (_, Some(extractor)) => {
                let (rows, features) = extract(self, rows, extractor, treatment, job)?;
                Batch { rows, features: features.into() }
            }
            (_, None) => {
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

    fn select<'v>(&self, file: &Path, vectors: Rows<'v>, rows: &[usize], job: &Job<'_>) -> Result<Batch<'v>> {
        let mut kept = Vec::with_capacity(rows.len());
        for &row in rows {
            match check_values(vectors.slice(row..row + 1)) {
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
        let features = if kept.len() == vectors.len() { vectors.into() } else { vectors.select(&kept).into() };
        Ok(Batch { rows: kept, features })
    }

    /// A sample's pose in degrees, if it has one.
    pub(crate) fn pose(&self, row: usize, names: &PoseNames) -> Result<Option<f64>> {
        let degrees = self.listing.records()[row].pose.as_ref().map(|pose| names.degrees(pose)).transpose();
        Ok(degrees.map_err(|problem| self.listing.place(row).invalid(problem))?)
    }
}
