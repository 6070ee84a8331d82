//! Vectors as lines of text.

use std::path::Path;

use rayon::prelude::*;

use super::array::Array;
use crate::error::{Error, Result};
use crate::text::{is_column_numbers, parse_number, read_text, split_numbers};

/// Columns with these names are no features. Taking a numeric label for one would give perfect results.
const LABELS: [&str; 14] = [
    "",
    "unnamed: 0",
    "index",
    "path",
    "file",
    "name",
    "identity",
    "id",
    "label",
    "class",
    "subject",
    "target",
    "pose",
    "split",
];

/// Titles and a header may stand above the numbers.
pub(super) fn read(file: &Path, samples: usize) -> Result<Array> {
    let text = read_text(file)?;
    let holds_something = |line: &str| !line.starts_with("# ") && line.contains(|c: char| !" \t,;\"".contains(c));
    let lines: Vec<(u64, &str)> = (1..).zip(text.lines()).filter(|(_, line)| holds_something(line)).collect();
    let widest = lines.last().map_or(0, |(_, line)| split_numbers(line).len());
    // A title may hold a number, but it starts with a word and is not shaped like a vector with a label.
    let is_heading = |line: &str| {
        let is_number: Vec<bool> = split_numbers(line).iter().map(|cell| parse_number(cell).is_some()).collect();
        let numbers = is_number.iter().filter(|&&is_number| is_number).count();
        is_number.first() != Some(&true) && (is_number.len() != widest || 2 * numbers < widest)
    };
    let mut first = lines.iter().take_while(|(_, line)| is_heading(line)).count();
    if let Some(&(row, _)) = lines.get(first).filter(|(_, line)| is_column_numbers(line)) {
        if lines.len() - first == samples {
            let problem = "this may be a header, and then a vector is missing; if it is a vector, write its 0 as 0.0";
            return Err(Error::at_row(file, row, problem));
        }
        first += 1;
    }
    let (above, lines) = lines.split_at(first);
    let header = above.last().map(|(_, line)| split_numbers(line)).filter(|header| header.len() == widest);
    let is_label = |column: usize| {
        header
            .as_ref()
            .and_then(|header| header.get(column))
            .is_some_and(|name| LABELS.contains(&name.to_lowercase().as_str()))
    };
    let count = lines.first().map_or(0, |(_, line)| split_numbers(line).len());
    let columns: Vec<usize> = (0..count).filter(|&column| !is_label(column)).collect();
    let width = columns.len();
    if width == 0 {
        return Err(Error::invalid(file, "there are no rows of numbers"));
    }
    let parse = |&(row, line): &(u64, &str)| {
        let cells = split_numbers(line);
        if cells.len() != count {
            let problem = format!("there are {} values, but the first row has {}", cells.len(), count);
            return Err(Error::at_row(file, row, problem));
        }
        let number = |&column: &usize| {
            let cell = cells[column];
            let problem = || format!("column {} is \"{cell}\"; a vector file holds numbers only", column + 1);
            parse_number(cell).map(|value| value as f32).ok_or_else(|| Error::at_row(file, row, problem()))
        };
        columns.iter().map(number).collect::<Result<Vec<f32>>>()
    };
    let rows = lines.par_iter().map(parse).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    Ok(Array { shape: vec![rows.len(), width], column_major: false, values: rows.concat() })
}
