//! MATLAB's level 4 format, which `save -v4` writes: full, real matrices and text.

use std::ops::Range;

use super::array::{Array, CUT_SHORT, Container, Entry, Parsed, character_rows};
use super::element::{Element, Number};

/// By the tens digit of a matrix's type.
const NUMBERS: [Number; 6] = [Number::F64, Number::F32, Number::I32, Number::I16, Number::U16, Number::U8];

/// The type, the rows, the columns, whether it is complex, and the length of the name.
const HEADER_BYTES: usize = 20;

pub(super) struct Level4 {
    bytes: Vec<u8>,
    matrices: Vec<Matrix>,
}

struct Matrix {
    entry: Entry,
    element: Element,
    /// Where in the file its values are.
    values: Range<usize>,
}

impl Level4 {
    pub fn open(bytes: Vec<u8>) -> Parsed<Self> {
        let mut matrices = Vec::new();
        let mut start = 0;
        while start < bytes.len() {
            let (matrix, end) = Matrix::describe(&bytes, start).ok_or(if start == 0 {
                "this is not a whole MATLAB file; save it again with save -v7"
            } else {
                CUT_SHORT
            })?;
            matrices.extend(matrix);
            start = end;
        }
        Ok(Self { bytes, matrices })
    }
}

impl Matrix {
    /// The matrix at `start` unless it is sparse or complex, and where it ends. None if the file is damaged.
    fn describe(bytes: &[u8], start: usize) -> Option<(Option<Self>, usize)> {
        let header = bytes.get(start..start + HEADER_BYTES)?;
        let word = |decode: fn([u8; 4]) -> u32, index: usize| decode(header.as_chunks().0[index]) as usize;
        // The thousands digit of the type is 0 for little-endian and 1 for big-endian.
        let big_endian = word(u32::from_le_bytes, 0) >= 1000;
        let decode = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let [kind, rows, columns, is_complex, name_length] = std::array::from_fn(|index| word(decode, index));
        if kind / 100 != 10 * usize::from(big_endian) || kind % 10 > 2 || is_complex > 1 {
            return None;
        }
        let element = Element { number: *NUMBERS.get(kind / 10 % 10)?, big_endian };
        let first = start + HEADER_BYTES + name_length;
        let name = String::from_utf8_lossy(bytes.get(start + HEADER_BYTES..first)?).trim_end_matches('\0').to_owned();
        let length = rows.checked_mul(columns)?.checked_mul(element.bytes() * (1 + is_complex))?;
        let end = first.checked_add(length).filter(|&end| end <= bytes.len())?;
        let is_text = kind % 10 == 1;
        let entry = Entry { name, shape: if is_text { vec![rows] } else { vec![rows, columns] }, is_text };
        let is_readable = kind % 10 != 2 && is_complex == 0;
        Some((is_readable.then_some(Self { entry, element, values: first..end }), end))
    }
}

impl Container for Level4 {
    fn entries(&self) -> Vec<Entry> {
        self.matrices.iter().map(|matrix| matrix.entry.clone()).collect()
    }

    fn numbers(&mut self, index: usize) -> Parsed<Array> {
        let Matrix { entry, element, values } = &self.matrices[index];
        let values = element.read(&mut &self.bytes[values.clone()], values.len() / element.bytes())?;
        Ok(Array { shape: entry.shape.clone(), column_major: true, values })
    }

    fn labels(&mut self, index: usize) -> Parsed<Vec<String>> {
        let Matrix { entry, element, values } = &self.matrices[index];
        if !entry.is_text {
            return element.read_text(&mut &self.bytes[values.clone()], entry.count());
        }
        let codes = self.numbers(index)?;
        Ok(character_rows(&codes.values.iter().map(|&code| code as u16).collect::<Vec<_>>(), codes.shape[0]))
    }
}
