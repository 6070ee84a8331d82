//! A manifest and its vectors, read a part at a time.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::VectorFile;
use crate::arrays::NpyRows;
use crate::error::{Error, Result};
use crate::limits::require_width;
use crate::listing::{Listing, is_text_manifest};
use crate::manifest::{Columns, Manifest};
use crate::options::{Orientation, ReadOptions};
use crate::table::Table;
use crate::text::extension;

/// An array of no more parts than this is read whole.
const MIN_PARTS: usize = 8;
/// The most rows in a part, since the labels of short vectors take more room than their values.
const MAX_PART_ROWS: usize = 1 << 16;

/// A manifest with a `.npy` array that is too large to hold at once.
pub struct VectorStream {
    table: Table,
    columns: Columns,
    options: ReadOptions,
    file: PathBuf,
    array: NpyRows,
    rows_per_part: usize,
}

impl VectorStream {
    /// A size of part that is quick to work on and small to hold: 16 MB of vectors.
    pub const PART_VALUES: usize = 1 << 22;

    /// Opens the two files, to be read in parts of about `part_values` values.
    ///
    /// None if they are to be read whole. So they are if the array is small, is of another format, or lacks a row for
    /// each sample, and if the samples have splits, since a row's part in a protocol depends on all the other rows.
    pub fn open(manifest: &Path, vectors: &Path, options: &ReadOptions, part_values: usize) -> Result<Option<Self>> {
        let is_plain = options.variable.is_none() && options.samples_in != Some(Orientation::Columns);
        // A pipe could not be read again.
        let is_npy = extension(vectors) == "npy" && vectors.is_file();
        if !is_plain || !is_npy || !is_text_manifest(manifest) {
            return Ok(None);
        }
        let opened = File::open(vectors).map_err(Error::io(vectors))?;
        let array = NpyRows::open(opened).map_err(|problem| Error::invalid(vectors, problem))?;
        let is_large = |array: &NpyRows| array.rows.saturating_mul(array.width) > MIN_PARTS * part_values;
        let Some(array) = array.filter(is_large) else { return Ok(None) };
        let table = Manifest::read_table(manifest, options)?;
        if table.rows().count() != array.rows {
            return Ok(None);
        }
        require_width(vectors, array.width)?;
        let columns = Columns::find(&table, options)?;
        let pattern = options.path_pattern.as_deref().unwrap_or_default();
        if columns.has_splits() || pattern.to_lowercase().contains("{split}") {
            return Ok(None);
        }
        let rows_per_part = part_values.div_ceil(array.width).clamp(1, MAX_PART_ROWS);
        Ok(Some(Self { table, columns, options: options.clone(), file: vectors.into(), array, rows_per_part }))
    }

    /// The file of the array.
    pub fn vector_file(&self) -> &Path {
        &self.file
    }

    /// The parts in order, each as its samples and their vectors. They can be read once.
    pub fn parts(&mut self) -> impl ExactSizeIterator<Item = Result<(Listing, VectorFile)>> {
        let Self { table, columns, options, file, array, rows_per_part } = self;
        let table = &*table;
        let mut rows = table.rows();
        (0..array.rows.div_ceil(*rows_per_part)).map(move |_| {
            let manifest = Manifest::from_rows(&table.file, rows.by_ref().take(*rows_per_part), columns)?;
            let values = array.read(manifest.records.len()).map_err(|problem| Error::invalid(file, problem))?;
            let listing = Listing::from_manifest(&table.file, manifest, options)?;
            Ok((listing, VectorFile { values, width: array.width }))
        })
    }
}
