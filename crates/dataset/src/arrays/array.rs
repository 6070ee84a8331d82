//! Named arrays in a file, whatever its format.

use std::fmt;

use rayon::prelude::*;

use crate::options::Orientation;

/// A result whose error is a problem that does not yet name its file.
pub(crate) type Parsed<T> = Result<T, String>;

pub(super) const CUT_SHORT: &str = "the file is cut short or damaged";

/// A file of arrays, of which only the descriptions have been read.
pub(crate) trait Container {
    /// The arrays of numbers or text that the file holds.
    fn entries(&self) -> Vec<Entry>;

    /// Reads an array of numbers, given its position among the entries. The caller has checked its size.
    fn numbers(&mut self, index: usize) -> Parsed<Array>;

    /// Reads an array of text, or of numbers as text with every digit. The caller has checked its size.
    fn labels(&mut self, index: usize) -> Parsed<Vec<String>>;
}

/// The description of an array in a [`Container`].
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub name: String,
    pub shape: Vec<usize>,
    pub is_text: bool,
}

impl Entry {
    /// The number of values, or the largest `usize` if there are more.
    pub fn count(&self) -> usize {
        self.shape.iter().fold(1, |count, &size| count.saturating_mul(size))
    }

    /// Whether its values lie along one axis.
    pub fn is_flat(&self) -> bool {
        self.shape.iter().filter(|&&size| size != 1).count() <= 1
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, describe_shape(&self.shape))
    }
}

pub(crate) fn describe_shape(shape: &[usize]) -> String {
    if shape.is_empty() {
        "one number".into()
    } else {
        shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
    }
}

/// Numbers with a shape.
#[derive(Debug)]
pub(crate) struct Array {
    pub shape: Vec<usize>,
    /// Whether the first axis varies fastest, as in Fortran and MATLAB.
    pub column_major: bool,
    pub values: Vec<f32>,
}

impl Array {
    /// Expands a matrix in compressed sparse columns: `starts` has the position in `rows` and `values` at which each
    /// column starts, and then their length.
    pub(super) fn from_sparse(shape: &[usize], rows: &[u32], starts: &[u32], values: &[f32]) -> Parsed<Self> {
        let &[height, width] = shape else { return Err(CUT_SHORT.into()) };
        if starts.len() != width + 1 || !starts.is_sorted() {
            return Err(CUT_SHORT.into());
        }
        let mut dense = vec![0.0; height * width];
        for (column, &[start, end]) in starts.array_windows().enumerate() {
            for stored in start as usize..end as usize {
                let row = rows.get(stored).map(|&row| row as usize).filter(|&row| row < height).ok_or(CUT_SHORT)?;
                dense[column * height + row] = *values.get(stored).ok_or(CUT_SHORT)?;
            }
        }
        Ok(Self { shape: shape.to_vec(), column_major: true, values: dense })
    }

    /// Whether the values already lie sample after sample.
    pub fn is_in_rows(&self, orientation: Orientation) -> bool {
        let are_samples_slowest = (orientation == Orientation::Rows) != self.column_major;
        let is_last_axis_fastest = !self.column_major || self.shape.len() == 2;
        self.shape.len() <= 1 || self.values.is_empty() || (are_samples_slowest && is_last_axis_fastest)
    }

    /// The values sample after sample, with the other axes flattened last-fastest whatever the stored order.
    pub fn into_rows(self, orientation: Orientation) -> Vec<f32> {
        if self.is_in_rows(orientation) {
            return self.values;
        }
        let stride = |axis: usize| -> usize {
            let faster_axes = if self.column_major { &self.shape[..axis] } else { &self.shape[axis + 1..] };
            faster_axes.iter().product()
        };
        let sample_axis = if orientation == Orientation::Rows { 0 } else { self.shape.len() - 1 };
        let mut offsets = vec![0];
        for axis in (0..self.shape.len()).filter(|&axis| axis != sample_axis) {
            let (size, stride) = (self.shape[axis], stride(axis));
            offsets = offsets.iter().flat_map(|start| (0..size).map(move |index| start + index * stride)).collect();
        }
        let sample_stride = stride(sample_axis);
        let mut rows = vec![0.0; self.values.len()];
        rows.par_chunks_mut(offsets.len()).enumerate().for_each(|(sample, row)| {
            for (value, offset) in row.iter_mut().zip(&offsets) {
                *value = self.values[sample * sample_stride + offset];
            }
        });
        rows
    }
}

/// The rows of one of MATLAB's character matrices, which are stored by column and padded with spaces.
pub(super) fn character_rows(units: &[u16], rows: usize) -> Vec<String> {
    let row = |first: usize| units.iter().skip(first).step_by(rows).copied().collect::<Vec<u16>>();
    (0..rows).map(|first| String::from_utf16_lossy(&row(first)).trim_end().to_owned()).collect()
}
