//! Ready feature vectors, from files of arrays and from tables.

mod column;
mod delimited;
mod features;
mod labelled;
mod orientation;
#[cfg(feature = "parquet")]
mod parquet;
mod records;
mod stream;
mod variables;

use std::path::Path;

use self::column::Column;
use self::labelled::Labelled;
use self::orientation::orient;
pub use self::stream::VectorStream;
use crate::arrays::{ArrayFile, read_json};
use crate::error::{Error, Result};
use crate::limits::require_width;
use crate::listing::Listing;
use crate::manifest::Manifest;
use crate::options::{Orientation, ReadOptions};
use crate::record::Record;
use crate::table::{Table, is_workbook};
use crate::text::extension;

/// Vectors of one width, one after another. Values are as stored, so they may not be finite.
#[derive(Debug, Clone, PartialEq)]
pub struct VectorFile {
    /// Row after row.
    pub values: Vec<f32>,
    /// The number of values in a row, which is at least 1.
    pub width: usize,
}

/// The two ways in which a file can hold vectors.
enum Content {
    Arrays(ArrayFile),
    Columns(Vec<Column>),
}

impl VectorFile {
    /// Reads the vectors of `samples` samples, in the file's order.
    ///
    /// The sample count picks the array and its orientation. Any other axes are flattened.
    pub fn read(file: &Path, samples: usize, options: &ReadOptions) -> Result<Self> {
        let Labelled { values, width, .. } = read_samples(file, samples, &[], options)?;
        Ok(Self { values, width })
    }

    /// Reads a vector for each sample of `listing`, in the listing's order.
    ///
    /// Where both have paths, rows are matched by path. Otherwise they are matched by position, and it is an error if
    /// the file's own identities disagree.
    pub fn read_for(file: &Path, listing: &Listing, options: &ReadOptions) -> Result<Self> {
        let records = listing.records();
        let vectors = read_samples(file, records.len(), records, options)?;
        Ok(Self { width: vectors.width, values: vectors.align(file, records, options)? })
    }

    /// Reads a file that holds its own labels, in arrays or columns that are named as a manifest's are.
    pub fn read_labelled(file: &Path, options: &ReadOptions) -> Result<(Listing, Self)> {
        let Labelled { values, width, labels } = match Content::open(file, None, options)? {
            Content::Arrays(arrays) => variables::read_with_labels(arrays, options)?,
            Content::Columns(columns) => from_columns(file, columns, None, &[], options)?,
        };
        if labels.is_empty() {
            return Err(Error::invalid(
                file,
                "it holds no labels; give it with `vectors`, beside a manifest that labels its rows",
            ));
        }
        let manifest = Manifest::from_table(&Table::from_columns(file, &labels), options)?;
        if manifest.records.len() != values.len() / width {
            return Err(Error::invalid(file, "some of its vectors have no label"));
        }
        Ok((Listing::from_manifest(file, manifest, options)?, Self { values, width }))
    }
}

impl Content {
    fn open(file: &Path, samples: Option<usize>, options: &ReadOptions) -> Result<Self> {
        Ok(match extension(file).as_str() {
            "csv" | "tsv" | "txt" | "dat" | "" => Self::Columns(delimited::read(file, samples, options)?),
            _ if is_workbook(file) => Self::Columns(delimited::read(file, samples, options)?),
            #[cfg(feature = "parquet")]
            "parquet" => Self::Columns(parquet::read(file, options)?),
            #[cfg(not(feature = "parquet"))]
            "parquet" => {
                return Err(Error::invalid(file, "this build lacks the cargo feature \"parquet\"; save it as .npy"));
            }
            "json" | "jsonl" | "ndjson" => {
                let document = read_json(file)?;
                let columns = records::read(&document, options);
                columns.map_or_else(|| Self::Arrays(ArrayFile::from_json(file, document)), Self::Columns)
            }
            _ => Self::Arrays(ArrayFile::open(file)?),
        })
    }
}

fn read_samples(file: &Path, samples: usize, records: &[Record], options: &ReadOptions) -> Result<Labelled> {
    match Content::open(file, Some(samples), options)? {
        Content::Arrays(arrays) => variables::read_for(arrays, samples, records, options),
        Content::Columns(columns) => from_columns(file, columns, Some(samples), records, options),
    }
}

fn from_columns(
    file: &Path,
    columns: Vec<Column>,
    samples: Option<usize>,
    records: &[Record],
    options: &ReadOptions,
) -> Result<Labelled> {
    let (array, others) = features::split_features(file, columns, records, options)?;
    let mut labels: Vec<_> = others.into_iter().filter_map(|column| Some((column.name, column.labels?))).collect();
    // Rows that have labels are samples, and their number is checked when they are matched.
    let has_labelled_rows = !labels.is_empty() && !records.is_empty() && options.samples_in.is_none();
    let samples = samples.filter(|_| !has_labelled_rows).unwrap_or(array.shape[0]);
    let orientation = orient(file, &array.shape, samples, options.samples_in)?;
    if orientation == Orientation::Columns {
        labels.clear();
    }
    let width = array.values.len() / samples;
    require_width(file, width)?;
    Ok(Labelled { values: array.into_rows(orientation), width, labels })
}
