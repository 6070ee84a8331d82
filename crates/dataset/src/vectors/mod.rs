//! Ready feature vectors from NumPy, MATLAB and text files.

mod array;
mod delimited;
mod matlab;
mod numpy;

use std::path::Path;
use std::str::FromStr;

use self::array::{Entry, value_count};
pub use self::numpy::{NpyWriter, write_npy};
use crate::error::{Error, Result};
use crate::text::extension;

/// The most values in one array: 16 GiB of f32. A header that claims more is refused before anything is read.
pub const MAX_VALUES: usize = 1 << 32;

/// Which way samples run in an array.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Orientation {
    /// Along the first axis.
    Rows,
    /// Along the last axis.
    Columns,
}

impl FromStr for Orientation {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "rows" => Ok(Self::Rows),
            "columns" => Ok(Self::Columns),
            _ => Err("samples are in \"rows\" or in \"columns\"".into()),
        }
    }
}

/// Choices for when a file can be read in more than one way.
#[derive(Debug, Clone, Default)]
pub struct VectorOptions {
    /// The array to take from a `.mat` or `.npz` file.
    pub variable: Option<String>,
    /// Which way its samples run.
    pub orientation: Option<Orientation>,
}

/// Vectors of one width, one after another. Values are as stored, so they may not be finite.
#[derive(Debug, Clone, PartialEq)]
pub struct VectorFile {
    /// Row after row.
    pub values: Vec<f32>,
    /// At least 1.
    pub width: usize,
}

impl VectorFile {
    /// Reads the vectors of `samples` samples from `.npy`, `.npz`, `.mat` or delimited text.
    ///
    /// The sample count picks the array and its orientation. Any other axes are flattened.
    pub fn read(file: &Path, samples: usize, options: &VectorOptions) -> Result<Self> {
        let pick = |entries: &[Entry]| pick_variable(entries, samples, options);
        let kind = extension(file);
        let array = match kind.as_str() {
            "npy" => numpy::read_npy(file)?,
            "npz" => numpy::read_npz(file, pick)?,
            "mat" => matlab::read(file, pick)?,
            "csv" | "tsv" | "txt" | "dat" | "" => delimited::read(file, samples)?,
            _ => return Err(Error::invalid(file, "vectors must be a .npy, .npz, .mat, .csv, .tsv or .txt file")),
        };
        // MATLAB users keep samples in columns as often as in rows; everyone else keeps them in rows.
        let orientation = orient(&array.shape, samples, options.orientation, kind == "mat");
        Ok(array.into_vectors(orientation.map_err(|problem| Error::invalid(file, problem))?, samples))
    }
}

fn pick_variable(entries: &[Entry], samples: usize, options: &VectorOptions) -> std::result::Result<usize, String> {
    let listed = entries.iter().map(Entry::to_string).collect::<Vec<_>>().join(", ");
    if entries.is_empty() {
        return Err("it holds no plain numeric array; save the features as one full, real matrix".into());
    }
    if let Some(name) = &options.variable {
        let found = entries.iter().position(|entry| entry.name == *name);
        return found.ok_or_else(|| format!("it has no numeric array \"{name}\", only {listed}"));
    }
    let fits = |index: &usize| orient(&entries[*index].shape, samples, options.orientation, false).is_ok();
    let mut fitting: Vec<usize> = (0..entries.len()).filter(fits).collect();
    // One value for each sample is a label, and taking labels for features would give perfect results.
    fitting.retain(|&index| entries.len() == 1 || value_count(&entries[index].shape) != Ok(samples));
    match fitting[..] {
        [only] => Ok(only),
        [] if entries.len() == 1 => Ok(0),
        [] => Err(format!("no array has features for the manifest's {samples} rows; it holds {listed}")),
        _ => Err(format!("several arrays could be the features; choose with --variable among {listed}")),
    }
}

fn orient(
    shape: &[usize],
    samples: usize,
    wanted: Option<Orientation>,
    square_is_ambiguous: bool,
) -> std::result::Result<Orientation, String> {
    let one_vector = samples == 1 && shape.len() == 1;
    let rows = (one_vector || shape.first() == Some(&samples)) && wanted != Some(Orientation::Columns);
    let columns = shape.last() == Some(&samples) && wanted != Some(Orientation::Rows);
    let size = array::describe_shape(shape);
    match (rows, columns) {
        _ if shape.contains(&0) => Err(format!("the array is {size}, which holds nothing")),
        (true, true) if square_is_ambiguous && samples > 1 => {
            Err(format!("the array is {size}, so samples could run either way; add --samples-in rows or columns"))
        }
        (true, _) => Ok(Orientation::Rows),
        (_, true) => Ok(Orientation::Columns),
        _ => Err(format!("the array is {size}, but the manifest has {samples} rows; it needs one vector for each")),
    }
}

/// The one variable of a MATLAB file that can be points, or the one called `pts`.
pub(crate) fn read_mat_points(file: &Path) -> Result<Vec<[f64; 2]>> {
    let array = matlab::read(file, |entries| {
        let points = |index: &usize| matches!(entries[*index].shape[..], [_, 2] | [2, _]);
        let candidates: Vec<usize> = (0..entries.len()).filter(points).collect();
        match candidates[..] {
            [only] => Ok(only),
            _ => (candidates.into_iter().find(|&index| entries[index].name == "pts"))
                .ok_or_else(|| "it needs one variable with a row of x and y for each point, or one called pts".into()),
        }
    })?;
    let (orientation, count) = match array.shape[..] {
        [count, 2] => (Orientation::Rows, count),
        _ => (Orientation::Columns, array.shape[1]),
    };
    if count == 0 || !array.values.iter().all(|value| value.is_finite()) {
        return Err(Error::invalid(file, "its points must be finite numbers"));
    }
    Ok(array.into_vectors(orientation, count).values.as_chunks().0.iter().map(|point| point.map(f64::from)).collect())
}
