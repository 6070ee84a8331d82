//! Delimited text as numbered rows of cells.

use csv::{ReaderBuilder, StringRecord};

use crate::names::is_padding;

/// A row that holds something.
#[derive(Debug, Clone)]
pub(crate) struct Row {
    /// From 1, as a spreadsheet shows it: blank rows count, and line breaks inside cells do not.
    pub number: u64,
    cells: StringRecord,
}

impl Row {
    /// The number of cells, empty ones included.
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// The number of cells up to the last that holds something.
    pub fn filled_len(&self) -> usize {
        (0..self.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |column| column + 1)
    }

    /// A cell without its padding. Past the end of the row, cells are empty.
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default();
        let trimmed = cell.trim_matches(is_padding);
        // A space after the delimiter hides the quotes from the CSV reader.
        let unquoted = trimmed.strip_circumfix('"', '"');
        unquoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
    }

    /// Every cell, without its padding.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }
}

/// The rows of `text` that hold something. With a space as the delimiter, a run of spaces counts as one.
pub(crate) fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut reader =
        ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    let mut record = StringRecord::new();
    let mut number = 0;
    let every_row = std::iter::from_fn(move || {
        // Reading cannot fail: the text is valid UTF-8 in memory, and rows may differ in length.
        reader.read_record(&mut record).ok().filter(|&found| found)?;
        let start = record.position().map_or(0, |position| position.byte() as usize);
        number += 1 + blank_lines(text.as_bytes(), start);
        let cells = match delimiter {
            b' ' => record.iter().filter(|cell| !cell.is_empty()).collect(),
            _ => record.clone(),
        };
        Some(Row { number, cells })
    });
    every_row.filter(|row| row.filled_len() > 0)
}

/// Counts the empty lines that the CSV reader skips from `start`.
fn blank_lines(text: &[u8], start: usize) -> u64 {
    let breaks = (start..text.len()).take_while(|&at| matches!(text[at], b'\r' | b'\n'));
    let is_half_of_crlf = |at: usize| text[at] == b'\n' && text[..at].ends_with(b"\r");
    breaks.filter(|&at| !is_half_of_crlf(at)).count() as u64
}
