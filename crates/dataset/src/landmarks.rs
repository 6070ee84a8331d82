//! Files of points.

use std::path::Path;

use crate::error::{Error, Result};
use crate::text::{extension, is_column_numbers, parse_number, read_text, split_numbers};
use crate::vectors::read_mat_points;

/// Reads points as `[x, y]`, with `[0, 0]` the centre of the top left pixel.
///
/// A text file has a point on each line, as `x y` or `x,y`, below an optional count or header. `.pts` files and
/// MATLAB variables count pixels from 1, as their tools do, and are shifted to count from 0.
pub fn read_landmarks(file: &Path) -> Result<Vec<[f64; 2]>> {
    let (points, origin) = match extension(file).as_str() {
        "mat" => (read_mat_points(file)?, 1.0),
        "pts" => (read_lines(file)?, 1.0),
        _ => (read_lines(file)?, 0.0),
    };
    if points.is_empty() {
        return Err(Error::invalid(file, "there are no points; write one on each line, as x y"));
    }
    Ok(points.into_iter().map(|point| point.map(|value| value - origin)).collect())
}

fn read_lines(file: &Path) -> Result<Vec<[f64; 2]>> {
    let (mut points, mut announced) = (Vec::new(), None);
    for (row, line) in (1..).zip(read_text(file)?.lines().map(str::trim)) {
        let cells = split_numbers(line);
        let numbers: Vec<Option<f64>> = cells.iter().map(|cell| parse_number(cell)).collect();
        match numbers[..] {
            [] => {}
            _ if line == "}"
                || line.starts_with('#')
                || (row == 1 && line.contains(',') && is_column_numbers(line)) => {}
            [Some(x), Some(y)] if x.is_finite() && y.is_finite() => points.push([x, y]),
            [Some(count)] if points.is_empty() => announced = Some(count),
            [None, ..] if points.is_empty() => {
                announced = line.strip_prefix("n_points:").and_then(parse_number).or(announced);
            }
            _ => return Err(Error::at_row(file, row, "a point must be two finite numbers, x and y")),
        }
    }
    match announced {
        Some(count) if count != points.len() as f64 => {
            Err(Error::invalid(file, format!("it announces {count} points but holds {}", points.len())))
        }
        _ => Ok(points),
    }
}
