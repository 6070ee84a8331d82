use std::path::Path;

use crate::error::{Error, Result};
use crate::text::{is_column_numbers, parse_number, read_text, split_numbers};

/// Reads bob.measure's score file: on each line 1 for a genuine comparison or -1 for an impostor, then the score.
pub fn read_labelled_scores(file: &Path) -> Result<Vec<(bool, f32)>> {
    let mut scores = Vec::new();
    for (row, line) in (1..).zip(read_text(file)?.lines()).filter(|(_, line)| !line.starts_with('#')) {
        match split_numbers(line)
            .into_iter()
            .map(|cell| parse_number(cell).map(|value| value as f32))
            .collect::<Vec<_>>()[..]
        {
            [] => {}
            _ if row == 1 && is_column_numbers(line) => {}
            [None, ..] if scores.is_empty() => {}
            [Some(label @ (1.0 | 0.0 | -1.0)), Some(score)] if score.is_finite() => scores.push((label == 1.0, score)),
            _ => return Err(Error::at_row(file, row, "a line must be 1 or -1, then a finite score")),
        }
    }
    Ok(scores)
}
