//! Row-major f32 matrices, borrowed and owned.

use std::ops::Range;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::tabulate::tabulate;

/// Borrowed vectors of one width, one after another.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    values: &'a [f32],
    width: usize,
}

impl<'a> Rows<'a> {
    /// Rows of `width` values each.
    ///
    /// # Panics
    /// If `width` is 0 or does not divide the number of values.
    pub fn new(values: &'a [f32], width: usize) -> Self {
        assert!(width > 0 && values.len().is_multiple_of(width), "{} values are no rows of {width}", values.len());
        Self { values, width }
    }

    /// The number of rows.
    pub fn len(self) -> usize {
        self.values.len() / self.width
    }

    /// Whether there are no rows.
    pub fn is_empty(self) -> bool {
        self.values.is_empty()
    }

    /// The number of values in a row.
    pub fn width(self) -> usize {
        self.width
    }

    /// Every value, row after row.
    pub fn values(self) -> &'a [f32] {
        self.values
    }

    /// One row.
    pub fn row(self, index: usize) -> &'a [f32] {
        &self.values[index * self.width..][..self.width]
    }

    /// Each row in turn.
    pub fn iter(self) -> std::slice::ChunksExact<'a, f32> {
        self.values.chunks_exact(self.width)
    }

    /// The rows in `range`, which may run past the end.
    #[must_use]
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { values: &self.values[range.start * self.width..range.end.min(self.len()) * self.width], ..self }
    }

    /// A copy of the given rows, in the given order.
    pub fn select(self, rows: &[usize]) -> Vectors {
        let mut values = Vec::with_capacity(rows.len() * self.width);
        for &row in rows {
            values.extend_from_slice(self.row(row));
        }
        Vectors::new(values, self.width)
    }

    /// A view of the rows as a faer matrix.
    pub fn matrix(self) -> MatRef<'a, f32> {
        MatRef::from_row_major_slice(self.values, self.len(), self.width)
    }

    /// A copy in the precision used for fitting.
    pub fn to_f64(self) -> Mat<f64> {
        tabulate(self.len(), self.width, |i, j| self.values[i * self.width + j].into())
    }
}

/// Owned vectors of one width, one after another.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Vectors {
    values: Vec<f32>,
    width: usize,
}

impl Vectors {
    /// Rows of `width` values each.
    ///
    /// # Panics
    /// If `width` is 0 or does not divide the number of values.
    pub fn new(values: Vec<f32>, width: usize) -> Self {
        Rows::new(&values, width);
        Self { values, width }
    }

    /// `rows` rows of zeros.
    pub fn zeros(rows: usize, width: usize) -> Self {
        Self::new(vec![0.0; rows * width], width)
    }

    /// The rows of `matrix`, rounded to f32.
    pub fn from_f64(matrix: MatRef<'_, f64>) -> Self {
        Self::new(matrix.row_iter().flat_map(|row| row.iter().map(|&value| value as f32)).collect(), matrix.ncols())
    }

    /// Borrows every row.
    pub fn rows(&self) -> Rows<'_> {
        Rows { values: &self.values, width: self.width }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows().len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of values in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// One row.
    pub fn row(&self, index: usize) -> &[f32] {
        self.rows().row(index)
    }

    /// One row, mutably.
    pub fn row_mut(&mut self, index: usize) -> &mut [f32] {
        &mut self.values[index * self.width..][..self.width]
    }

    /// Every value, row after row, mutably.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// Every value, row after row.
    pub fn into_values(self) -> Vec<f32> {
        self.values
    }

    /// Appends rows of the same width.
    pub fn extend(&mut self, rows: Rows<'_>) {
        assert_eq!(rows.width, self.width);
        self.values.extend_from_slice(rows.values);
    }

    /// Scales every row to length 1. Rows of zeros stay as they are.
    pub fn scale_to_unit_length(&mut self) {
        for row in self.values.chunks_exact_mut(self.width) {
            let length = row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
            if length > 0.0 {
                row.iter_mut().for_each(|value| *value = (f64::from(*value) / length) as f32);
            }
        }
    }
}

/// Vectors that are borrowed where that saves a copy.
#[derive(Debug, Clone)]
pub enum CowRows<'a> {
    /// Rows that are borrowed.
    Borrowed(Rows<'a>),
    /// Rows that are owned.
    Owned(Vectors),
}

impl CowRows<'_> {
    /// Borrows every row.
    pub fn rows(&self) -> Rows<'_> {
        match self {
            Self::Borrowed(rows) => *rows,
            Self::Owned(vectors) => vectors.rows(),
        }
    }

    /// The vectors, copied if they were borrowed.
    pub fn into_owned(self) -> Vectors {
        match self {
            Self::Borrowed(rows) => Vectors::new(rows.values.into(), rows.width),
            Self::Owned(vectors) => vectors,
        }
    }
}

impl<'a> From<Rows<'a>> for CowRows<'a> {
    fn from(rows: Rows<'a>) -> Self {
        Self::Borrowed(rows)
    }
}

impl From<Vectors> for CowRows<'_> {
    fn from(vectors: Vectors) -> Self {
        Self::Owned(vectors)
    }
}

/// The stored form: one run of little-endian bytes, which loads far faster than a list of numbers.
#[derive(Serialize, Deserialize)]
struct Stored {
    width: usize,
    #[serde(with = "serde_bytes")]
    f32le: Vec<u8>,
}

impl From<Vectors> for Stored {
    fn from(vectors: Vectors) -> Self {
        Self { width: vectors.width, f32le: vectors.values.iter().flat_map(|value| value.to_le_bytes()).collect() }
    }
}

impl TryFrom<Stored> for Vectors {
    type Error = String;

    fn try_from(Stored { width, f32le }: Stored) -> Result<Self, String> {
        match f32le.as_chunks() {
            (values, []) if width > 0 && values.len().is_multiple_of(width) => {
                Ok(Self { values: values.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(), width })
            }
            _ => Err(format!("{} bytes are no rows of {width} values", f32le.len())),
        }
    }
}
