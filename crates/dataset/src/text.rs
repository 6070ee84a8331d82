//! Text and numbers as people save them.

use std::path::Path;

use crate::error::{Error, Result};

/// Reads UTF-8, or UTF-16 with a byte order mark. Line ends become `\n`.
pub(crate) fn read_text(file: &Path) -> Result<String> {
    let bytes = std::fs::read(file).map_err(Error::io(file))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => {
            Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
        }
        _ => Err(Error::invalid(file, "this is not UTF-8 text; save it as \"CSV UTF-8\"")),
    }
}

/// Parses a number that may have a decimal comma or a typographic minus. NaN and infinities count as numbers.
pub(crate) fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    text.parse().ok().or_else(|| text.replace(',', ".").replace(['−', '–'], "-").parse().ok())
}

/// Splits a line of numbers at semicolons or tabs, else at commas or spaces.
pub(crate) fn split_numbers(line: &str) -> Vec<&str> {
    let line = line.trim_matches(' ');
    // In "1,5 2,5" the commas are decimal; in "1, 5" and "1,5" they separate.
    let spaced = line.contains(' ') && !line.contains(", ") && !line.contains(" ,");
    let cells: Vec<&str> = match [';', '\t'].into_iter().find(|&mark| line.contains(mark)) {
        Some(mark) => line.split(mark).collect(),
        None if spaced && line.split(' ').all(|cell| cell.matches(',').count() <= 1) => {
            line.split_whitespace().collect()
        }
        None if line.starts_with('"') && line.contains("\",\"") => line.split("\",\"").collect(),
        None => line.split(',').collect(),
    };
    let mut cells: Vec<&str> = cells.into_iter().map(|cell| cell.trim().trim_matches('"')).collect();
    while cells.last() == Some(&"") {
        cells.pop();
    }
    cells
}

/// Whether a line is the header that pandas writes for unnamed columns: `0,1,2`, perhaps after one for its index.
pub(crate) fn is_column_numbers(line: &str) -> bool {
    let cells = split_numbers(line);
    let numbers = if cells.first().is_some_and(|cell| parse_number(cell).is_none()) { &cells[1..] } else { &cells[..] };
    numbers.len() > 1 && numbers.iter().enumerate().all(|(index, cell)| *cell == index.to_string())
}

/// A file's extension in lower case, or nothing.
pub fn extension(file: &Path) -> String {
    file.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
