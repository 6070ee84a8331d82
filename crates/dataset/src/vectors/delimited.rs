//! Vectors as lines of text.

use std::path::Path;

use rayon::prelude::*;

use super::array::Array;
use crate::error::{Error, Result};
use crate::text::{parse_number, read_text, split_numbers};

/// Titles and a header may stand above the numbers. So may the column numbers that pandas writes, with its index
/// column.
pub(super) fn read(file: &Path, samples: usize) -> Result<Array> {
    let text = read_text(file)?;
    let holds_something = |line: &str| !line.starts_with('#') && line.contains(|c: char| !" \t,;\"".contains(c));
    let lines: Vec<(u64, &str)> = (1..).zip(text.lines()).filter(|(_, line)| holds_something(line)).collect();
    let widest = lines.last().map_or(0, |(_, line)| split_numbers(line).len());
    // A title may hold a number, but it starts with a word and is not shaped like a vector with a label.
    let is_heading = |line: &str| {
        let is_number: Vec<bool> = split_numbers(line).iter().map(|cell| parse_number(cell).is_some()).collect();
        let numbers = is_number.iter().filter(|&&is_number| is_number).count();
        is_number.first() != Some(&true) && (is_number.len() != widest || 2 * numbers < widest)
    };
    let mut first = lines.iter().take_while(|(_, line)| is_heading(line)).count();
    if lines.get(first).is_some_and(|(_, line)| is_column_numbers(line)) && lines.len() - first != samples {
        first += 1;
    }
    let (above, lines) = lines.split_at(first);
    let header = above.last().map(|(_, line)| split_numbers(line)).filter(|header| header.len() == widest);
    let indexed = header.is_some_and(|header| header[0].is_empty() || header[0].eq_ignore_ascii_case("index"));

    let skip = usize::from(indexed);
    let width = lines.first().map_or(0, |(_, line)| split_numbers(line).len()).saturating_sub(skip);
    if width == 0 {
        return Err(Error::invalid(file, "there are no rows of numbers"));
    }
    let parse = |&(row, line): &(u64, &str)| {
        let cells = split_numbers(line);
        if cells.len() != width + skip {
            let problem = format!("there are {} values, but the first row has {}", cells.len(), width + skip);
            return Err(Error::at_row(file, row, problem));
        }
        let number = |(column, cell): (usize, &&str)| {
            let problem = || format!("column {} is \"{cell}\"; a vector file holds numbers only", column + 1);
            parse_number(cell).map(|value| value as f32).ok_or_else(|| Error::at_row(file, row, problem()))
        };
        cells.iter().enumerate().skip(skip).map(number).collect::<Result<Vec<f32>>>()
    };
    let rows = lines.par_iter().map(parse).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    Ok(Array { shape: vec![rows.len(), width], column_major: false, values: rows.concat() })
}

/// `0,1,2,...`, perhaps after an empty cell.
fn is_column_numbers(line: &str) -> bool {
    let cells = split_numbers(line);
    cells.strip_prefix(&[""]).unwrap_or(&cells).iter().enumerate().all(|(index, cell)| *cell == index.to_string())
}
