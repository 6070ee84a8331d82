//! The samples that a command was given.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Error, Place, Result};
use crate::folder::read_folder;
use crate::manifest::Manifest;
use crate::media::{Media, has_extension};
use crate::names::canonical_name;
use crate::options::ReadOptions;
use crate::pattern::PathPattern;
use crate::record::{Record, Split};
use crate::table::is_workbook;

/// Samples from manifests, folders and single images, in the order given.
#[derive(Debug, Clone, Default)]
pub struct Listing {
    records: Vec<Record>,
    origins: Vec<Origin>,
}

/// The input that a run of records came from.
#[derive(Debug, Clone)]
struct Origin {
    file: PathBuf,
    /// The folder that its records' paths are relative to.
    root: PathBuf,
    /// The index after its last record.
    end: usize,
    /// Why its records have no identities, and how to give them some.
    identity_advice: Option<String>,
}

/// Whether a file is named as those are that hold arrays or columns of vectors, and are not delimited text.
pub fn is_vector_file(file: &Path) -> bool {
    has_extension(file, "h5 hdf5 json jsonl mat ndjson npy npz parquet safetensors")
}

/// Whether an input is read as a manifest of delimited text.
pub(crate) fn is_text_manifest(input: &Path) -> bool {
    input.is_file() && !is_vector_file(input) && Media::of(input) == Media::Unknown
}

impl Listing {
    /// Reads each input as a folder, an image or a manifest, with the default options.
    pub fn open(inputs: &[impl AsRef<Path>]) -> Result<Self> {
        Self::open_with(inputs, &ReadOptions::default())
    }

    /// Reads each input as a folder, an image or a manifest.
    pub fn open_with(inputs: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        let mut listing = Self::default();
        for input in inputs.iter().map(AsRef::as_ref) {
            let here = Path::new("");
            let unlisted = |records| Manifest { records, identity_advice: None };
            if input.metadata().map_err(Error::io(input))?.is_dir() {
                listing.push(input, here, unlisted(read_folder(input, options)?));
                continue;
            }
            let problem = match Media::of(input) {
                Media::Image => {
                    listing.push(input, here, unlisted(vec![Record { path: Some(input.into()), ..Record::default() }]));
                    continue;
                }
                Media::Video => "this is a video; save its frames as images, and give those",
                _ if is_vector_file(input) => "give this with `vectors`, beside a manifest that labels its rows",
                Media::Binary if !is_workbook(input) => "this is not a manifest, a folder or an image of a known kind",
                _ => {
                    listing.push(input, input.parent().unwrap_or(here), Manifest::read(input, options)?);
                    continue;
                }
            };
            return Err(Error::invalid(input, problem));
        }
        listing.with_path_pattern(options)
    }

    /// A listing of records that the caller made, with paths relative to `root`. Identities become canonical.
    pub fn from_records(root: &Path, mut records: Vec<Record>) -> Self {
        for identity in records.iter_mut().filter_map(|record| record.identity.as_mut()) {
            if let Cow::Owned(canonical) = canonical_name(identity) {
                *identity = canonical;
            }
        }
        let mut listing = Self::default();
        listing.push(root, root, Manifest { records, identity_advice: None });
        listing
    }

    pub(crate) fn from_manifest(file: &Path, manifest: Manifest, options: &ReadOptions) -> Result<Self> {
        let mut listing = Self::default();
        listing.push(file, file.parent().unwrap_or(Path::new("")), manifest);
        listing.with_path_pattern(options)
    }

    fn push(&mut self, file: &Path, root: &Path, Manifest { records, identity_advice }: Manifest) {
        if self.records.is_empty() {
            self.records = records;
        } else {
            self.records.extend(records);
        }
        self.origins.push(Origin { file: file.into(), root: root.into(), end: self.records.len(), identity_advice });
    }

    fn with_path_pattern(mut self, options: &ReadOptions) -> Result<Self> {
        if let Some(pattern) = &options.path_pattern {
            let pattern = PathPattern::new(pattern, &self.whole().file)?;
            self.records.iter_mut().try_for_each(|record| pattern.apply(record))?;
        }
        Ok(self)
    }

    /// Every sample.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Every sample, for changing its labels. An identity should be a [`canonical_name`].
    pub fn records_mut(&mut self) -> &mut [Record] {
        &mut self.records
    }

    /// Whether any sample is assigned to a split.
    pub fn has_splits(&self) -> bool {
        self.records.iter().any(|record| record.split.is_some())
    }

    /// The samples that play the part `wanted`, and all those from inputs that have no splits. It is an error if there
    /// are none.
    ///
    /// Test samples, or else validation samples, stand in for missing probes, or for a missing gallery beside probes.
    /// If they are the probes and show identities that train, the training samples stand in for a missing gallery.
    pub fn select(&self, wanted: Split) -> Result<Vec<usize>> {
        let split = self.stand_in(wanted).unwrap_or(wanted);
        let is_chosen = |index: &usize| self.records[*index].split.is_none_or(|own| own == split);
        let rows: Vec<usize> = (0..self.records.len()).filter(is_chosen).collect();
        if rows.is_empty() {
            return Err(self.whole().invalid(format!("no row has the split \"{wanted}\"")));
        }
        Ok(rows)
    }

    fn stand_in(&self, wanted: Split) -> Option<Split> {
        let records_of = |split: Split| self.records.iter().filter(move |record| record.split == Some(split));
        let has = |split: Split| records_of(split).next().is_some();
        if has(wanted) {
            return None;
        }
        let held_out = [Split::Test, Split::Validation].into_iter().find(|&split| has(split))?;
        match wanted {
            Split::Probe | Split::Test => Some(held_out),
            Split::Gallery if has(Split::Probe) => Some(held_out),
            Split::Gallery => {
                let trained: HashSet<_> = records_of(Split::Train).map(|record| &record.identity).collect();
                records_of(held_out).any(|record| trained.contains(&record.identity)).then_some(Split::Train)
            }
            Split::Train | Split::Validation => None,
        }
    }

    fn origin(&self, index: usize) -> &Origin {
        &self.origins[self.origins.partition_point(|origin| origin.end <= index)]
    }

    /// The path of a sample's image.
    pub fn image_path(&self, index: usize) -> Option<PathBuf> {
        self.records[index].path.as_ref().map(|path| self.origin(index).root.join(path))
    }

    /// The path of a sample's landmark file.
    pub fn landmarks_path(&self, index: usize) -> Option<PathBuf> {
        self.records[index].region.as_ref()?.landmarks.as_ref().map(|path| self.origin(index).root.join(path))
    }

    /// A sample's identity, or an error that says how to give it one.
    pub fn identity(&self, index: usize) -> Result<&str> {
        let (record, origin) = (&self.records[index], self.origin(index));
        match (&record.identity, &origin.identity_advice, record.row) {
            (Some(identity), ..) => Ok(identity),
            (None, Some(advice), _) => {
                Err(Error::ambiguous(&origin.file, "columns", format!("there is no identity: {advice}")))
            }
            (None, None, Some(_)) => Err(self.place(index).invalid("there is no identity; fill in its cell")),
            (None, None, None) => Err(self.place(index).ambiguous(
                "path_pattern",
                "this image has no identity; put it in a folder named after one, enrol it with `identity`, or take it \
                 from the file's name with `path_pattern`, as in {identity}_#",
            )),
        }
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
        Place { file: image.unwrap_or_else(|| self.origin(index).file.clone()), row }
    }

    /// The place that an error about the samples as a whole names: the first input.
    pub fn whole(&self) -> Place {
        Place { file: self.origins.first().map_or_default(|origin| origin.file.clone()), row: None }
    }
}
