//! Tables with named columns, as spreadsheets and scripts save them.

mod rows;
#[cfg(feature = "workbooks")]
mod workbook;

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub(crate) use self::rows::{Row, rows};
use crate::error::{Error, Result};
use crate::media::{has_extension, is_image};
use crate::names::{canonical_name, unescape_cell};
use crate::options::ReadOptions;
use crate::text::{has_decimal_comma, may_group_thousands, parse_number, parse_truth, read_text};

/// In order of preference. A space separates only where none of these does.
pub(crate) const DELIMITERS: [u8; 4] = *b",;\t|";

/// A table starts within this many rows. Titles and notes may stand above it.
pub(crate) const LEADING_ROWS: usize = 100;

const SEVERAL_LINES: &str = "a cell runs over several lines; is a quote unclosed?";

pub(crate) fn is_workbook(file: &Path) -> bool {
    has_extension(file, "ods xls xlsb xlsm xlsx")
}

/// The text of a delimited file, or of the one sheet of a workbook whose text `is_table` accepts.
#[cfg_attr(not(feature = "workbooks"), expect(unused_variables))]
pub(crate) fn read_table_text(file: &Path, options: &ReadOptions, is_table: impl Fn(&str) -> bool) -> Result<String> {
    if !is_workbook(file) {
        return read_text(file);
    }
    #[cfg(feature = "workbooks")]
    return workbook::read_sheet(file, options.sheet.as_deref(), is_table);
    #[cfg(not(feature = "workbooks"))]
    Err(Error::invalid(file, "this build lacks the cargo feature \"workbooks\"; save the sheet as \"CSV UTF-8\""))
}

/// How a table lies in its text.
#[derive(Debug, Clone)]
pub(crate) struct Header {
    pub delimiter: u8,
    /// One for each column, and empty where a column has none.
    pub headings: Vec<String>,
    /// The data lies below this row.
    pub row: u64,
}

impl Header {
    pub fn from_row(row: &Row, delimiter: u8) -> Self {
        let mut headings: Vec<String> = row.cells().map(str::to_owned).collect();
        // NumPy writes a header as a comment.
        if delimiter == b' ' && headings[0] == "#" {
            headings.remove(0);
        }
        Self { delimiter, headings, row: row.number }
    }

    /// For a table that starts with its data, at `first`.
    pub fn absent(first: &Row, delimiter: u8) -> Self {
        Self { delimiter, headings: vec![String::new(); first.len()], row: first.number - 1 }
    }

    /// The first of the leading rows with the most headings that `is_known` accepts, if it has at least `least`.
    pub fn find(text: &str, least: usize, is_known: impl Fn(&str) -> bool) -> Option<Self> {
        let mut best = None;
        let mut most = least - 1;
        for delimiter in DELIMITERS {
            for row in rows(text, delimiter).take(LEADING_ROWS).take_while(|row| !names_an_image(row)) {
                // A number is no heading, which spares looking up every cell of a wide table.
                let known = row.cells().filter(|cell| cell.parse::<f64>().is_err() && is_known(cell)).count();
                if known > most {
                    most = known;
                    best = Some(Self::from_row(&row, delimiter));
                }
            }
        }
        // Any title has spaces, so a header that is separated by them must be known in full.
        best.or_else(|| {
            let is_header = |row: &Row| row.len() >= least && row.cells().all(|cell| cell == "#" || is_known(cell));
            let mut leading = rows(text, b' ').take(LEADING_ROWS).take_while(|row| !names_an_image(row));
            leading.find(is_header).map(|row| Self::from_row(&row, b' '))
        })
    }

    /// Whether `row` repeats the header, as in files that were joined.
    pub fn is_repeated_by(&self, row: &Row) -> bool {
        self.headings.iter().enumerate().all(|(column, heading)| heading.eq_ignore_ascii_case(row.cell(column)))
    }
}

/// Whether a cell of `row` is named as an image is.
pub(crate) fn names_an_image(row: &Row) -> bool {
    row.cells().any(|cell| is_image(Path::new(cell)))
}

/// Delimited text and its header. Spaces around cells, blank rows and repeats of the header make no difference.
#[derive(Debug)]
pub(crate) struct Table {
    pub file: PathBuf,
    pub header: Header,
    text: String,
    /// The mark that may group thousands, and so makes a number such as `1,234` ambiguous.
    thousands_mark: Option<char>,
}

/// A row of a [`Table`], whose cells are read with errors that name it.
#[derive(Debug)]
pub(crate) struct TableRow<'a> {
    table: &'a Table,
    pub row: Row,
}

impl Table {
    pub fn new(file: &Path, text: String, header: Header) -> Self {
        // Semicolons separate where the comma is decimal.
        let thousands_mark = if header.delimiter == b';' { has_decimal_comma(&text).then_some('.') } else { Some(',') };
        Self { file: file.to_owned(), header, text, thousands_mark }
    }

    /// A table of columns that are in memory, each a heading and its cells. The first row of cells is row 1.
    pub fn from_columns(file: &Path, columns: &[(String, Vec<String>)]) -> Self {
        let mut text = String::new();
        for row in 0..columns.first().map_or(0, |(_, cells)| cells.len()) {
            for (_, cells) in columns {
                text += &format!("\"{}\"\t", cells[row].replace('"', "\"\""));
            }
            text.push('\n');
        }
        let headings = columns.iter().map(|(heading, _)| heading.clone()).collect();
        Self::new(file, text, Header { delimiter: b'\t', headings, row: 0 })
    }

    /// The rows of data. One that does not fit the header is an error.
    pub fn rows(&self) -> impl Iterator<Item = Result<TableRow<'_>>> {
        let is_data = |row: &Row| row.number > self.header.row && !self.header.is_repeated_by(row);
        rows(&self.text, self.header.delimiter).filter(is_data).map(|row| TableRow { table: self, row }.checked())
    }
}

impl TableRow<'_> {
    fn checked(self) -> Result<Self> {
        let (found, named) = (self.row.filled_len(), self.table.header.headings.len());
        let delimiter = char::from(self.table.header.delimiter);
        if found > named {
            return Err(self.invalid(format!(
                "there are {found} cells but {named} columns; put quotes around any cell that holds {delimiter:?}"
            )));
        }
        // An unclosed quote would otherwise swallow the rows below without a word.
        let is_row = |line: &str| line.matches(delimiter).count() + 1 >= named;
        let holds_rows = |cell: &str| unescape_cell(cell) == cell && cell.split(['\n', '\r']).skip(1).any(is_row);
        if self.row.cells().any(holds_rows) {
            return Err(self.invalid(SEVERAL_LINES));
        }
        Ok(self)
    }

    /// A cell's text, unless the cell is empty or the table has no such column.
    pub fn text(&self, column: Option<usize>) -> Result<Option<&str>> {
        let cell = column.map_or("", |column| self.row.cell(column));
        let text = unescape_cell(cell);
        if text == cell && cell.contains(['\n', '\r']) && cell.contains(char::from(self.table.header.delimiter)) {
            return Err(self.invalid(SEVERAL_LINES));
        }
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    /// A cell's text as an identity. What a spreadsheet leaves of a name that it took for a number or a formula is an
    /// error, since different names end up the same.
    pub fn identity(&self, column: Option<usize>) -> Result<Option<String>> {
        let Some(text) = self.text(column)? else { return Ok(None) };
        let is_rounded = text.contains("E+") && text.contains(['.', ',']) && parse_number(text).is_some();
        if is_rounded || ["#NAME?", "#REF!", "#VALUE!", "#N/A"].contains(&text) {
            return Err(self.invalid(format!(
                "the identity is \"{text}\", which a spreadsheet put in a name's place; format the column as text and \
                 fill it again"
            )));
        }
        Ok(Some(canonical_name(text).into_owned()))
    }

    /// A cell's finite number, with a decimal point or a decimal comma. A percentage is read as a share.
    pub fn number(&self, column: Option<usize>) -> Result<Option<f64>> {
        let (Some(text), Some(column)) = (self.text(column)?, column) else { return Ok(None) };
        if let Some(mark) = self.table.thousands_mark.filter(|&mark| may_group_thousands(text, mark)) {
            let name = if mark == ',' { "comma" } else { "point" };
            return Err(self.bad_cell(column, &format!("where the {name} may mark thousands; write it without")));
        }
        let number = match text.strip_suffix('%') {
            Some(percent) => parse_number(percent).map(|percent| percent / 100.0),
            None => parse_number(text),
        };
        match number {
            Some(number) if number.is_finite() => Ok(Some(number)),
            _ => Err(self.bad_cell(column, "which is not a finite number")),
        }
    }

    /// A cell that must be true or false.
    pub fn truth(&self, column: usize) -> Result<bool> {
        parse_truth(self.row.cell(column)).ok_or_else(|| self.bad_cell(column, "where it must be 1 or 0"))
    }

    /// An error that quotes a cell, and goes on with `problem`.
    pub fn bad_cell(&self, column: usize, problem: &str) -> Error {
        let name = match self.table.header.headings[column].as_str() {
            "" => format!("column {}", column + 1),
            heading => heading.to_owned(),
        };
        self.invalid(format!("{name} is \"{}\", {problem}", self.row.cell(column)))
    }

    /// An error that names this row.
    pub fn invalid(&self, problem: impl Display) -> Error {
        Error::at_row(&self.table.file, self.row.number, problem)
    }
}
