//! Samples, with the origin of their features.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use crosspose_core::{CowRows, Rows};
use crosspose_dataset::{
    Listing, PoseNames, ReadOptions, Record, VectorFile, VectorStream, is_vector_file, landmarks_to_pixels,
    read_landmarks,
};
use crosspose_features::{Image, Point};

use crate::error::{Error, Result};
use crate::job::Job;
use crate::options::{Declaration, Declared, declarations_of};

/// Images that are in memory, or are made when they are needed.
pub trait ImageSource: Sync {
    /// The image of one sample.
    fn image(&self, row: usize) -> Result<Cow<'_, Image>>;
}

/// Every sample is of this one image.
impl ImageSource for Image {
    fn image(&self, _: usize) -> Result<Cow<'_, Image>> {
        Ok(Cow::Borrowed(self))
    }
}

/// Listed samples whose features come from their images, or are ready.
#[derive(Clone)]
pub struct Input<'a> {
    /// The samples.
    pub listing: Listing,
    origin: Origin<'a>,
    /// The row of the vectors' file at which these samples start, if they are a part of it.
    pub(crate) first_row: Option<usize>,
}

#[derive(Clone)]
enum Origin<'a> {
    Files,
    Memory(&'a dyn ImageSource),
    Vectors(PathBuf, CowRows<'a>),
}

impl std::fmt::Debug for Input<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Input").field("listing", &self.listing).finish_non_exhaustive()
    }
}

impl Declared for ReadOptions {
    fn declarations() -> Vec<Declaration> {
        declarations_of::<Self>("Input options")
    }
}

/// A listing of `count` samples that are known by their rows alone, counted from 0.
pub fn unlabelled(count: usize) -> Listing {
    let records = (0..count as u64).map(|row| Record { row: Some(row), ..Record::default() });
    Listing::from_records(Path::new("the samples"), records.collect())
}

impl<'a> Input<'a> {
    /// The samples of manifests, folders and images, with their ready vectors if a file of those is named. One
    /// file of vectors that holds its own labels, such as a `.mat` or `.npz` file, is also an input by itself.
    pub fn open(inputs: &[impl AsRef<Path>], vectors: Option<&Path>, options: &ReadOptions) -> Result<Self> {
        if let [file] = inputs
            && is_vector_file(file.as_ref())
            && vectors.is_none_or(|vectors| vectors == file.as_ref())
        {
            let (listing, vectors) = VectorFile::read_labelled(file.as_ref(), options)?;
            return Ok(Self::from_file(listing, file.as_ref(), vectors));
        }
        let listing = Listing::open_with(inputs, options)?;
        match vectors {
            Some(file) => Self::with_vector_file(listing, file, options),
            None if options.variable.is_some() => Err(Error::unused_option("variable", "without `vectors`")),
            None if options.samples_in.is_some() => Err(Error::unused_option("samples_in", "without `vectors`")),
            None => Ok(Self::images(listing)),
        }
    }

    /// Samples whose features will be computed from their image files.
    pub fn images(listing: Listing) -> Self {
        Self { listing, origin: Origin::Files, first_row: None }
    }

    /// Samples whose images are in memory.
    pub fn with_images(listing: Listing, images: &'a dyn ImageSource) -> Self {
        Self { listing, origin: Origin::Memory(images), first_row: None }
    }

    /// Samples with ready features from a file, matched by path if both have paths, and otherwise by position.
    pub fn with_vector_file(listing: Listing, file: &Path, options: &ReadOptions) -> Result<Self> {
        let vectors = VectorFile::read_for(file, &listing, options)?;
        Ok(Self::from_file(listing, file, vectors))
    }

    fn from_file(listing: Listing, file: &Path, VectorFile { values, width }: VectorFile) -> Self {
        let origin = Origin::Vectors(file.into(), crosspose_core::Vectors::new(values, width).into());
        Self { listing, origin, first_row: None }
    }

    /// The parts of a stream, for [`enroll_parts`](crate::enroll_parts).
    pub fn parts(stream: &mut VectorStream) -> impl ExactSizeIterator<Item = Result<Self>> {
        let file = stream.vector_file().to_owned();
        let mut end = 0;
        stream.parts().map(move |part| {
            let (listing, vectors) = part?;
            let first_row = Some(end);
            end += listing.records().len();
            Ok(Self { first_row, ..Self::from_file(listing, &file, vectors) })
        })
    }

    /// Samples with ready features that are already in memory, owned or borrowed.
    pub fn with_vectors(listing: Listing, vectors: impl Into<CowRows<'a>>) -> Result<Self> {
        let vectors = vectors.into();
        let labels = listing.records().len();
        let rows = vectors.rows().len();
        if labels != rows {
            return Err(crosspose_core::Error::LabelCount { what: "records", rows, labels }.into());
        }
        Ok(Self { listing, origin: Origin::Vectors("the vectors".into(), vectors), first_row: None })
    }

    /// Gives every sample this identity, in place of its own.
    pub fn set_identity(&mut self, name: &str) -> Result<()> {
        let name = crate::name::checked("identity", name)?;
        self.listing.records_mut().iter_mut().for_each(|record| record.identity = Some(name.clone()));
        Ok(())
    }

    /// The same samples under other labels. `listing` must have as many records.
    pub(crate) fn relabelled(&self, listing: Listing) -> Input<'_> {
        let origin = match &self.origin {
            Origin::Files => Origin::Files,
            Origin::Memory(images) => Origin::Memory(*images),
            Origin::Vectors(file, vectors) => Origin::Vectors(file.clone(), vectors.rows().into()),
        };
        Input { listing, origin, first_row: self.first_row }
    }

    /// The ready features and their file, if there are any.
    pub(crate) fn vectors(&self) -> Option<(&Path, Rows<'_>)> {
        if let Origin::Vectors(file, vectors) = &self.origin { Some((file, vectors.rows())) } else { None }
    }

    /// The number of values in a ready vector, if there are any.
    pub fn vector_width(&self) -> Option<usize> {
        self.vectors().map(|(_, vectors)| vectors.width())
    }

    /// The index of every sample.
    pub(crate) fn all(&self) -> Vec<usize> {
        (0..self.listing.records().len()).collect()
    }

    /// A sample's whole image.
    pub(crate) fn image(&self, row: usize) -> Result<Cow<'a, Image>> {
        if let Origin::Memory(images) = self.origin {
            return images.image(row);
        }
        let file = self.listing.image_path(row).ok_or(Error::NoImage)?;
        Ok(Cow::Owned(Image::open(file)?))
    }

    /// A sample's landmarks in pixels, if it has any. `image_size` is called only if they are shares of that.
    pub(crate) fn landmarks(
        &self,
        row: usize,
        image_size: impl FnOnce() -> Result<[usize; 2]>,
    ) -> Result<Option<Vec<Point>>> {
        let Some(file) = self.listing.landmarks_path(row) else { return Ok(None) };
        landmarks_to_pixels(read_landmarks(&file)?, image_size).map(Some)
    }

    /// Finds a missing image before any is decoded, unless broken samples are skipped.
    pub(crate) fn require_images(&self, rows: &[usize], job: &Job<'_>) -> Result<()> {
        if !matches!(self.origin, Origin::Files) || job.skip_broken.is_some() {
            return Ok(());
        }
        let require = |row: usize| {
            let file = self.listing.image_path(row).ok_or(Error::NoImage)?;
            file.metadata().map(drop).map_err(|error| {
                let hint = format!("{error}; a manifest's paths are relative to the manifest");
                crosspose_features::Error::Read { file, source: std::io::Error::new(error.kind(), hint) }.into()
            })
        };
        rows.iter().try_for_each(|&row| require(row).map_err(|error: Error| error.at(self.listing.place(row))))
    }

    /// A sample's pose in degrees, if it has one.
    pub(crate) fn pose(&self, row: usize, names: &PoseNames) -> Result<Option<f64>> {
        let degrees = self.listing.records()[row].pose.as_ref().map(|pose| names.degrees(pose)).transpose();
        Ok(degrees.map_err(|problem| self.listing.place(row).invalid(problem))?)
    }
}
