//! Vectors as delimited text, or as a sheet of a workbook.

use std::path::Path;

use rayon::prelude::*;

use super::column::{Cell, Column};
use crate::error::{Error, Result};
use crate::limits::require_width;
use crate::options::ReadOptions;
use crate::table::{Header, LEADING_ROWS, Row, read_table_text, rows};
use crate::text::{is_column_numbers, may_group_thousands, parse_list, parse_number};

/// In order of preference. A comma may be a decimal mark, so it comes last.
const DELIMITERS: [u8; 5] = *b";\t| ,";

/// The form of a table is judged from this much of its start.
const SAMPLE_BYTES: usize = 1 << 18;

/// Rows are parsed in parallel, about this many cells at a time.
const BATCH_CELLS: usize = 1 << 18;

/// Reads the columns. Titles and a header may stand above the numbers.
pub(super) fn read(file: &Path, samples: Option<usize>, options: &ReadOptions) -> Result<Vec<Column>> {
    let text = read_table_text(file, options, |text| find_delimiter(text).is_some())?;
    let delimiter = find_delimiter(&text).ok_or_else(|| Error::invalid(file, "there are no rows of numbers"))?;
    let leading = leading_rows(&text, delimiter);
    let header = find_header(&leading, delimiter);
    require_width(file, header.headings.len().saturating_sub(LEADING_ROWS))?;
    let decimal_comma = has_decimal_commas(&leading, &header);

    let new_column = |(position, heading): (usize, &String)| Column::new(heading, position, options);
    let mut columns: Vec<Column> = header.headings.iter().enumerate().map(new_column).collect();
    let repeats = std::cell::Cell::new(0);
    let is_data = |row: &Row| {
        let is_below = row.number > header.row && !is_comment(row);
        let is_repeat = is_below && header.is_repeated_by(row);
        repeats.update(|count| count + usize::from(is_repeat));
        is_below && !is_repeat
    };
    let mut data = rows(&text, delimiter).filter(is_data).peekable();
    while data.peek().is_some() {
        let batch: Vec<Row> = data.by_ref().take(BATCH_CELLS.div_ceil(columns.len())).collect();
        if let Some(row) = batch.iter().find(|row| row.len() < columns.len() || row.filled_len() > columns.len()) {
            let problem = format!("there are {} values, but the first row has {}", row.filled_len(), columns.len());
            return Err(Error::at_row(file, row.number, problem));
        }
        columns.par_iter_mut().enumerate().for_each(|(position, column)| {
            for row in &batch {
                column.push(row.number, &Cell::Text(row.cell(position), decimal_comma));
            }
        });
    }
    let is_numbered = header.headings.iter().all(|heading| parse_number(heading).is_some());
    let may_be_vectors = match samples {
        Some(samples) => columns[0].rows + 1 + repeats.get() == samples,
        None => repeats.get() > 0,
    };
    if is_numbered && may_be_vectors {
        let problem = "this may be a header, and then a vector is missing; if it is a vector, write its 0 as 0.0";
        return Err(Error::at_row(file, header.row, problem));
    }
    Ok(columns)
}

fn is_comment(row: &Row) -> bool {
    row.cell(0) == "#" || row.cell(0).starts_with("# ")
}

/// The number of numbers in a cell.
fn numbers_in(cell: &str) -> usize {
    match parse_number(cell) {
        Some(_) => usize::from(!cell.ends_with(',')),
        None => parse_list(cell).map_or(0, |list| list.len()),
    }
}

fn numbers_in_row(row: &Row) -> usize {
    row.cells().map(numbers_in).sum()
}

/// The first rows: at least three, and more while they are within the sample.
fn leading_rows(text: &str, delimiter: u8) -> Vec<Row> {
    let mut bytes = 0;
    let is_within = |(index, row): &(usize, Row)| {
        bytes += row.len() + row.cells().map(str::len).sum::<usize>();
        *index < 3 || bytes <= SAMPLE_BYTES
    };
    rows(text, delimiter).take(LEADING_ROWS).enumerate().take_while(is_within).map(|(_, row)| row).collect()
}

/// The delimiter under which the most numbers show in a leading row, if any do.
fn find_delimiter(text: &str) -> Option<u8> {
    // Past the first line, which may be a long header.
    let end = text.find(['\n', '\r']).unwrap_or(0).saturating_add(SAMPLE_BYTES);
    let sample = &text[..text.floor_char_boundary(end)];
    let count =
        |delimiter: u8| rows(sample, delimiter).take(LEADING_ROWS).map(|row| numbers_in_row(&row)).sum::<usize>();
    let counts = DELIMITERS.into_iter().rev().map(|delimiter| (delimiter, count(delimiter)));
    counts.filter(|&(_, count)| count > 0).max_by_key(|&(_, count)| count).map(|(delimiter, _)| delimiter)
}

fn find_header(leading: &[Row], delimiter: u8) -> Header {
    let most = leading.iter().filter(|row| !is_comment(row)).map(numbers_in_row).max().unwrap_or(0);
    // A title may hold a number, but it starts with a word and has fewer numbers than a vector.
    let is_above_data = |row: &&Row| {
        let numbers = numbers_in_row(row);
        is_comment(row) || numbers == 0 || (numbers_in(row.cell(0)) == 0 && 2 * numbers <= most && numbers < most)
    };
    let first = leading.iter().take_while(is_above_data).count().min(leading.len() - 1);
    let (above, data) = match &leading[first] {
        numbering if is_column_numbers(&numbering.cells().collect::<Vec<_>>()) => {
            (Some(numbering), leading.get(first + 1).unwrap_or(numbering))
        }
        data => (leading[..first].last(), data),
    };
    let width = data.filled_len();
    let header = above.map(|above| (above.filled_len(), Header::from_row(above, delimiter)));
    let mut header = match header {
        Some((filled, header))
            if header.headings.len() >= width
                && filled > usize::from(width > 1)
                && header.headings.len() <= data.len() + 1 =>
        {
            header
        }
        // R's write.table gives no heading to the names of its rows.
        Some((filled, mut header))
            if filled > 1 && filled + 1 == width && (data.cell(0) == "1" || numbers_in(data.cell(0)) == 0) =>
        {
            header.headings.insert(0, String::new());
            header
        }
        _ => Header::absent(data, delimiter),
    };
    while header.headings.len() > width && header.headings.last().is_some_and(String::is_empty) {
        header.headings.pop();
    }
    header
}

/// Whether more numbers have a decimal comma than a decimal point. A comma that may mark thousands shows nothing.
fn has_decimal_commas(leading: &[Row], header: &Header) -> bool {
    let cells = leading.iter().filter(|row| row.number > header.row).flat_map(Row::cells);
    let numbers: Vec<&str> = cells.filter(|cell| parse_number(cell).is_some()).collect();
    let is_decimal =
        |number: &&&str| number.contains(',') && (header.delimiter == b';' || !may_group_thousands(number, ','));
    numbers.iter().filter(is_decimal).count() > numbers.iter().filter(|number| number.contains('.')).count()
}
