//! The samples that a command was given.

use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};
use crate::folder::{is_image, read_folder};
use crate::manifest::read_manifest;
use crate::record::{Record, Split};
use crate::text::extension;

/// Samples from manifests, folders and single images, in the order given.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    records: Vec<Record>,
    sources: Vec<Source>,
}

#[derive(Debug, Clone)]
struct Source {
    file: PathBuf,
    /// What its records' paths are relative to.
    root: PathBuf,
    /// The index after its last record.
    end: usize,
}

impl Listing {
    /// Reads each input as a folder, an image or a manifest.
    pub fn open(inputs: &[impl AsRef<Path>]) -> Result<Self> {
        let mut listing = Self::default();
        for input in inputs.iter().map(AsRef::as_ref) {
            let here = Path::new("");
            if input.metadata().map_err(Error::io(input))?.is_dir() {
                listing.push(input, here, read_folder(input)?);
            } else if is_image(input) {
                listing.push(input, here, vec![Record { path: Some(input.to_owned()), ..Record::default() }]);
            } else if let Some(mend) = not_a_manifest(input) {
                return Err(Error::invalid(input, format!("this is not a manifest, an image or a folder; {mend}")));
            } else {
                listing.push(input, input.parent().unwrap_or(here), read_manifest(input)?);
            }
        }
        Ok(listing)
    }

    /// Records that the caller made, with paths relative to `root`.
    pub fn from_records(root: &Path, records: Vec<Record>) -> Self {
        let mut listing = Self::default();
        listing.push(root, root, records);
        listing
    }

    fn push(&mut self, file: &Path, root: &Path, records: Vec<Record>) {
        if self.records.is_empty() {
            self.records = records;
        } else {
            self.records.extend(records);
        }
        self.sources.push(Source { file: file.to_owned(), root: root.to_owned(), end: self.records.len() });
    }

    /// Every sample.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Every sample, to relabel.
    pub fn records_mut(&mut self) -> &mut [Record] {
        &mut self.records
    }

    /// Whether samples are assigned to splits.
    pub fn has_splits(&self) -> bool {
        self.records.iter().any(|record| record.split.is_some())
    }

    /// The samples of one split, and all those from inputs that have no splits. It is an error if there are none.
    pub fn select(&self, split: Split) -> Result<Vec<usize>> {
        let chosen = |index: &usize| self.records[*index].split.is_none_or(|own| own == split);
        match (0..self.records.len()).filter(chosen).collect::<Vec<_>>() {
            rows if rows.is_empty() => Err(self.whole().invalid(format!("no row has the split \"{split}\""))),
            rows => Ok(rows),
        }
    }

    fn source(&self, index: usize) -> &Source {
        &self.sources[self.sources.partition_point(|source| source.end <= index)]
    }

    /// Where a sample's image is.
    pub fn image_path(&self, index: usize) -> Option<PathBuf> {
        self.records[index].path.as_ref().map(|path| self.source(index).root.join(path))
    }

    /// Where a sample's landmark file is.
    pub fn landmarks_path(&self, index: usize) -> Option<PathBuf> {
        self.records[index].region.as_ref()?.landmarks.as_ref().map(|path| self.source(index).root.join(path))
    }

    /// A sample's identity, or an error that says how to give it one.
    pub fn identity(&self, index: usize) -> Result<&str> {
        self.records[index].identity.as_deref().ok_or_else(|| {
            self.place(index).invalid(match self.records[index].row {
                Some(_) => "there is no identity; the manifest needs a column \"identity\", filled in",
                None => "this image has no identity; put it in a folder named after one, or enrol it with --identity",
            })
        })
    }

    /// What to call a sample in results: its path as written, else its row.
    pub fn name(&self, index: usize) -> String {
        match &self.records[index] {
            Record { path: Some(path), .. } => path.to_string_lossy().into_owned(),
            Record { row, .. } => format!("row {}", row.unwrap_or(index as u64 + 1)),
        }
    }

    /// Where a sample is listed: its manifest's row, or else its image.
    pub fn place(&self, index: usize) -> Place {
        let row = self.records[index].row;
        let image = self.image_path(index).filter(|_| row.is_none());
        Place { file: image.unwrap_or_else(|| self.source(index).file.clone()), row }
    }

    /// The place to blame for a problem with the samples as a whole: the first input.
    pub fn whole(&self) -> Place {
        Place { file: self.sources.first().map(|source| source.file.clone()).unwrap_or_default(), row: None }
    }
}

fn not_a_manifest(file: &Path) -> Option<&'static str> {
    match extension(file).as_str() {
        "xlsx" | "xls" | "ods" | "numbers" => Some("save the sheet as \"CSV UTF-8\""),
        "npy" | "npz" | "mat" => Some("give it with --vectors, beside a manifest that labels its rows"),
        _ => None,
    }
}
