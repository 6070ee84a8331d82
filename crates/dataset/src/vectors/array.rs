//! Numeric arrays of any element type and order, brought to rows of f32.

use std::fmt;
use std::io::Read;

use rayon::prelude::*;

use super::{MAX_VALUES, Orientation, VectorFile};

/// A named array in a file that holds several.
pub(super) struct Entry {
    pub name: String,
    pub shape: Vec<usize>,
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, describe_shape(&self.shape))
    }
}

pub(super) fn describe_shape(shape: &[usize]) -> String {
    if shape.is_empty() {
        "one number".into()
    } else {
        shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ")
    }
}

pub(super) fn value_count(shape: &[usize]) -> Result<usize, String> {
    let count = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size));
    count.filter(|&count| count <= MAX_VALUES).ok_or_else(|| {
        format!("the array claims to be {}, above the limit of {MAX_VALUES} values", describe_shape(shape))
    })
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Kind {
    Float,
    Signed,
    Unsigned,
}

/// How one value is stored.
#[derive(Debug, Clone, Copy)]
pub(super) struct Element {
    pub kind: Kind,
    pub bytes: usize,
    pub big_endian: bool,
}

impl Element {
    /// Reads `count` values. Memory follows what is really there, never what a header claims.
    pub fn read(self, source: &mut dyn Read, count: usize) -> Result<Vec<f32>, String> {
        const BUFFER_VALUES: usize = 1 << 15;
        macro_rules! convert {
            ($type:ty, $to_f32:expr) => {
                |bytes, values| {
                    values.extend(bytes.as_chunks().0.iter().map(|&b| <$type>::from_le_bytes(b)).map($to_f32))
                }
            };
        }
        let append: fn(&[u8], &mut Vec<f32>) = match (self.kind, self.bytes) {
            (Kind::Float, 2) => convert!(half::f16, f32::from),
            (Kind::Float, 4) => convert!(f32, f32::from),
            (Kind::Float, 8) => convert!(f64, |value| value as f32),
            (Kind::Signed, 1) => convert!(i8, f32::from),
            (Kind::Signed, 2) => convert!(i16, f32::from),
            (Kind::Signed, 4) => convert!(i32, |value| value as f32),
            (Kind::Signed, 8) => convert!(i64, |value| value as f32),
            (Kind::Unsigned, 1) => convert!(u8, f32::from),
            (Kind::Unsigned, 2) => convert!(u16, f32::from),
            (Kind::Unsigned, 4) => convert!(u32, |value| value as f32),
            (Kind::Unsigned, 8) => convert!(u64, |value| value as f32),
            (_, bytes) => {
                return Err(format!("numbers of {bytes} bytes differ between machines; save them as float64"));
            }
        };
        let (mut values, mut buffer) = (Vec::new(), vec![0; BUFFER_VALUES.min(count) * self.bytes]);
        while values.len() < count {
            let bytes = &mut buffer[..BUFFER_VALUES.min(count - values.len()) * self.bytes];
            source.read_exact(bytes).map_err(|error| format!("the array is cut short or damaged ({error})"))?;
            if self.big_endian {
                bytes.chunks_exact_mut(self.bytes).for_each(<[u8]>::reverse);
            }
            append(bytes, &mut values);
        }
        Ok(values)
    }
}

pub(super) struct Array {
    pub shape: Vec<usize>,
    /// Whether the first axis varies fastest, as in Fortran and MATLAB.
    pub column_major: bool,
    pub values: Vec<f32>,
}

impl Array {
    /// A row for each sample, with the other axes flattened last-fastest whatever the stored order.
    pub fn into_vectors(self, orientation: Orientation, samples: usize) -> VectorFile {
        let width = self.values.len() / samples;
        if self.shape.len() == 1 || (orientation == Orientation::Rows && !self.column_major) {
            return VectorFile { values: self.values, width };
        }
        let stride = |axis: usize| -> usize {
            if self.column_major {
                self.shape[..axis].iter().product()
            } else {
                self.shape[axis + 1..].iter().product()
            }
        };
        let sample_axis = if orientation == Orientation::Rows { 0 } else { self.shape.len() - 1 };
        let mut offsets = vec![0];
        for axis in (0..self.shape.len()).filter(|&axis| axis != sample_axis) {
            let (size, stride) = (self.shape[axis], stride(axis));
            offsets = offsets.iter().flat_map(|start| (0..size).map(move |index| start + index * stride)).collect();
        }
        let (mut values, step) = (vec![0.0; self.values.len()], stride(sample_axis));
        values.par_chunks_mut(width).enumerate().for_each(|(sample, row)| {
            row.iter_mut().zip(&offsets).for_each(|(value, offset)| *value = self.values[sample * step + offset]);
        });
        VectorFile { values, width }
    }
}
