//! Delimited text with named columns, as spreadsheets save it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use csv::{ReaderBuilder, StringRecord};

use crate::error::{Error, Result};
use crate::text::{parse_number, read_text};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// The header must be among this many first lines; titles and notes may stand above it.
const HEADER_LINES: usize = 100;

const SEVERAL_LINES: &str = "a cell runs over several lines; is a quote unclosed?";

/// A table whose delimiter and header row were found by looking for known column names.
///
/// Letter case, spaces around cells, blank rows and repeats of the header make no difference.
#[derive(Debug)]
pub struct Table {
    file: PathBuf,
    text: String,
    delimiter: u8,
    /// Where the header starts in `text`.
    start: usize,
    header: Vec<String>,
}

/// One row of a [`Table`].
#[derive(Debug)]
pub struct TableRow<'a> {
    table: &'a Table,
    cells: &'a StringRecord,
    /// The line that the row starts on, from 1.
    pub number: u64,
}

impl Table {
    /// Reads `file`. The header is the first line that names the most of `known`, given in lower case.
    pub fn read(file: &Path, known: &[&str]) -> Result<Self> {
        let text = read_text(file)?.replace("\r\n", "\n").replace('\r', "\n");
        let mut best: Option<(usize, u8, usize, Vec<String>)> = None;
        let mut start = 0;
        for line in text.split_inclusive('\n').take(HEADER_LINES) {
            // A reader is slow to build, and most lines name no column.
            let lower = line.to_lowercase();
            for delimiter in DELIMITERS.into_iter().filter(|_| known.iter().any(|name| lower.contains(name))) {
                let cells = reader(line, delimiter).into_records().next().and_then(std::result::Result::ok);
                let header: Vec<String> = cells.iter().flatten().map(column_name).collect();
                let score = known.iter().filter(|name| header.iter().any(|cell| cell == *name)).count();
                if score > best.as_ref().map_or(0, |(score, ..)| *score) {
                    best = Some((score, delimiter, start, header));
                }
            }
            start += line.len();
        }
        let Some((_, delimiter, start, header)) = best else {
            let problem = format!("there is no header row; it should name columns such as {}", known.join(", "));
            return Err(Error::invalid(file, problem));
        };
        if let Some(twice) = known.iter().find(|name| header.iter().filter(|cell| cell == name).count() > 1) {
            return Err(Error::invalid(file, format!("two columns are called \"{twice}\"; rename or remove one")));
        }
        Ok(Self { file: file.to_owned(), text, delimiter, start, header })
    }

    /// The position of a column, given its name in lower case.
    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|cell| cell == name)
    }

    /// The same, or an error that lists the columns there are.
    pub fn required(&self, name: &str) -> Result<usize> {
        self.column(name).ok_or_else(|| {
            Error::invalid(&self.file, format!("there is no column \"{name}\", only {}", self.header.join(", ")))
        })
    }

    /// Visits every row that holds something.
    pub fn for_each_row(&self, mut visit: impl FnMut(TableRow<'_>) -> Result<()>) -> Result<()> {
        let body = &self.text[self.start..];
        let (mut number, mut counted) = (1 + count_lines(&self.text[..self.start]), 0);
        let (mut rows, mut cells) = (reader(body, self.delimiter), StringRecord::new());
        while rows.read_record(&mut cells).map_err(|error| Error::invalid(&self.file, error))? {
            // The reader's position lies before any blank lines that it skipped.
            let before = cells.position().map_or(0, |position| position.byte() as usize);
            let start = body.len() - body[before..].trim_start_matches('\n').len();
            number += count_lines(&body[counted..start]);
            counted = start;

            let row = TableRow { table: self, cells: &cells, number };
            let is_header =
                || self.header.iter().zip(&cells).all(|(name, cell)| name.eq_ignore_ascii_case(clean(cell)));
            if start == 0 || cells.iter().all(|cell| clean(cell).is_empty()) || is_header() {
                continue;
            }
            if cells.iter().skip(self.header.len()).any(|cell| !clean(cell).is_empty()) {
                let (found, named, mark) = (cells.len(), self.header.len(), char::from(self.delimiter));
                return Err(row.invalid(format!(
                    "there are {found} cells but {named} columns; put quotes around any cell that holds {mark:?}"
                )));
            }
            // An unclosed quote would otherwise swallow the rows below without a word.
            let is_row = |line: &str| line.matches(char::from(self.delimiter)).count() + 1 >= self.header.len();
            if cells.iter().any(|cell| cell.lines().skip(1).any(is_row)) {
                return Err(row.invalid(SEVERAL_LINES));
            }
            visit(row)?;
        }
        Ok(())
    }
}

impl TableRow<'_> {
    /// A cell's text, unless the cell is empty or the table has no such column.
    pub fn text(&self, column: Option<usize>) -> Result<Option<&str>> {
        match column.and_then(|column| self.cells.get(column)).map(clean) {
            Some(text) if text.contains('\n') => Err(self.invalid(SEVERAL_LINES)),
            text => Ok(text.filter(|text| !text.is_empty())),
        }
    }

    /// A cell's finite number, with a decimal point or a decimal comma.
    pub fn number(&self, column: Option<usize>) -> Result<Option<f64>> {
        let (Some(text), Some(column)) = (self.text(column)?, column) else { return Ok(None) };
        let name = &self.table.header[column];
        let grouped = |(whole, rest): (&str, &str)| rest.len() == 3 && !whole.trim_start_matches('-').starts_with('0');
        if self.table.delimiter != b';' && text.split_once(',').is_some_and(grouped) {
            return Err(
                self.invalid(format!("{name} is \"{text}\", where the comma may mark thousands; write it without"))
            );
        }
        match parse_number(text) {
            Some(number) if number.is_finite() => Ok(Some(number)),
            _ => Err(self.invalid(format!("{name} is \"{text}\", which is not a finite number"))),
        }
    }

    /// A problem with this row.
    pub fn invalid(&self, problem: impl Display) -> Error {
        Error::at_row(&self.table.file, self.number, problem)
    }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes())
}

/// Also drops the quotes that a space after the delimiter hides from the CSV reader, and the byte order marks of
/// files that were joined.
fn clean(cell: &str) -> &str {
    let trimmed = cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
}

fn column_name(cell: &str) -> String {
    clean(cell).to_lowercase()
}

fn count_lines(text: &str) -> u64 {
    text.bytes().filter(|&byte| byte == b'\n').count() as u64
}

/// Each comparison of a score file: whether it is genuine, and its similarity.
pub fn read_labelled_scores(file: &Path) -> Result<Vec<(bool, f32)>> {
    let scores = crate::ScoreFile::read(file, &crate::ReadOptions::default())?;
    Ok(scores.comparisons.iter().map(|comparison| (comparison.genuine, -comparison.distance)).collect())
}
