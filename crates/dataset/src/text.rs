//! Text and numbers as people save them.

use std::path::Path;

use crate::error::{Error, Result};
use crate::limits::require_memory;

/// Reads UTF-8, or UTF-16 with a byte order mark.
pub(crate) fn read_text(file: &Path) -> Result<String> {
    let length = file.metadata().map_err(Error::io(file))?.len();
    require_memory(file, length.saturating_mul(2))?;
    let bytes = std::fs::read(file).map_err(Error::io(file))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(Error::invalid(file, "this is not UTF-8 text; save it as \"CSV UTF-8\"")),
    }
}

/// The lines of `text`, numbered from 1, whichever of LF, CRLF and CR ends them.
pub(crate) fn numbered_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')))
}

/// Parses a number that may have a decimal comma or a typographic minus. NaN and infinities count as numbers.
pub(crate) fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    text.parse().ok().or_else(|| text.replace(',', ".").replace(['−', '–'], "-").parse().ok())
}

/// Whether `mark` could group thousands in a number, as the comma in `1,234` could.
pub(crate) fn may_group_thousands(number: &str, mark: char) -> bool {
    number.split_once(mark).is_some_and(|(whole, rest)| {
        let digits = whole.trim_start_matches(['-', '+', '−']);
        rest.len() == 3 && (1..=3).contains(&digits.len()) && !digits.starts_with('0')
    })
}

/// Whether text has a decimal comma, given that commas do not separate its cells.
pub(crate) fn has_decimal_comma(text: &str) -> bool {
    text.as_bytes().array_windows().any(|three| matches!(three, [b'0'..=b'9', b',', b'0'..=b'9']))
}

/// Whether text that is no number looks like a damaged one: digits without letters, or a spreadsheet's error.
pub(crate) fn is_garbled_number(text: &str) -> bool {
    (text.contains(char::is_numeric) && !text.contains(char::is_alphabetic))
        || (text.starts_with('#') && text.ends_with('!'))
}

/// Parses a list of numbers in brackets, as Python, NumPy, PyTorch and MATLAB print one. Nested lists are flattened.
pub(crate) fn parse_list(text: &str) -> Option<Vec<f64>> {
    let inside = match (text.find('['), text.rfind(']')) {
        (Some(open), Some(close)) if open == 0 || text[..open].ends_with('(') => text.get(open..close)?,
        // One number in round brackets is an accountant's negative.
        _ => text.strip_circumfix(['(', '{'], [')', '}']).filter(|inside| parse_number(inside).is_none())?,
    };
    let items = inside.split(|c: char| c.is_whitespace() || "[],;".contains(c)).filter(|item| !item.is_empty());
    // NumPy 2 prints an item of a Python list as np.float32(0.5).
    let parse = |item: &str| parse_number(item.rsplit('(').next()?.trim_end_matches(')'));
    items.map(parse).collect::<Option<Vec<f64>>>().filter(|numbers| !numbers.is_empty())
}

/// Parses the words and numbers that stand for true and false.
pub(crate) fn parse_truth(text: &str) -> Option<bool> {
    match (parse_number(text), text.to_lowercase().as_str()) {
        (Some(1.0), _) | (_, "true" | "yes" | "same" | "genuine" | "match" | "target") => Some(true),
        (Some(0.0 | -1.0), _) | (_, "false" | "no" | "different" | "diff") => Some(false),
        (_, "impostor" | "imposter" | "mismatch" | "nontarget") => Some(false),
        _ => None,
    }
}

/// Whether a cell is empty, or holds what data tools write for a missing value.
pub(crate) fn is_missing(cell: &str) -> bool {
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"].iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Splits a line at semicolons or tabs, else at commas or spaces. Empty cells at its end are dropped.
pub(crate) fn split_line(line: &str) -> Vec<&str> {
    let line = line.trim_matches(' ');
    // In "1,5 2,5" the commas are decimal; in "1, 5" and "1,5" they separate.
    let spaced = line.contains(' ') && !line.contains(", ") && !line.contains(" ,");
    let cells: Vec<&str> = match [';', '\t', '|'].into_iter().find(|&mark| line.contains(mark)) {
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

/// Whether cells are the header that pandas writes for unnamed columns: `0,1,2`, perhaps beside columns with names.
pub(crate) fn is_column_numbers(cells: &[impl AsRef<str>]) -> bool {
    let numbers: Vec<&str> = cells.iter().map(AsRef::as_ref).filter(|cell| parse_number(cell).is_some()).collect();
    numbers.len() > 1 && numbers.iter().enumerate().all(|(index, cell)| *cell == index.to_string())
}

/// A file's extension in lower case, or the empty string.
pub fn extension(file: &Path) -> String {
    file.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
