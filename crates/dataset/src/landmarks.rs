//! Files of points.

use std::path::Path;

use crate::arrays::ArrayFile;
use crate::error::{Error, Result};
use crate::headings::{is_among, key, words};
use crate::limits::require_width;
use crate::options::Orientation;
use crate::text::{
    extension, has_decimal_comma, is_column_numbers, is_garbled_number, is_missing, may_group_thousands,
    numbered_lines, parse_number, read_text, split_line,
};

/// Points lie in this range if they are shares of the image's size. Some may fall outside the image.
const SHARES: std::ops::RangeInclusive<f64> = -0.5..=1.5;

/// Reads points as `[x, y]`, with `[0, 0]` the centre of the top left pixel. Pass them to [`landmarks_to_pixels`].
///
/// A text file has a point on each line, or all of them on one. An index before a point, and a depth or a confidence
/// after it, are dropped. `.pts` files and MATLAB variables count pixels from 1, and are shifted to count from 0.
pub fn read_landmarks(file: &Path) -> Result<Vec<[f64; 2]>> {
    let kind = extension(file);
    let rows = match kind.as_str() {
        "json" | "mat" | "npy" => read_point_array(file)?,
        _ => read_lines(file)?,
    };
    if rows.is_empty() {
        return Err(Error::invalid(file, "there are no points; write one on each line, as x y"));
    }
    if !rows.as_flattened().iter().all(|value| value.is_finite()) {
        return Err(Error::invalid(file, "its points must be finite numbers"));
    }
    let origin = if is_among(&kind, "mat pts") && !are_shares(&rows) { 1.0 } else { 0.0 };
    Ok(rows.into_iter().map(|point| point.map(|value| value - origin)).collect())
}

/// Scales points that are shares of their image's width and height, and leaves pixels as they are.
///
/// `image_size` is called only for shares, so the image need not be opened otherwise.
pub fn landmarks_to_pixels<E>(
    points: Vec<[f64; 2]>,
    image_size: impl FnOnce() -> std::result::Result<[usize; 2], E>,
) -> std::result::Result<Vec<[f64; 2]>, E> {
    if points.is_empty() || !are_shares(&points) {
        return Ok(points);
    }
    let [width, height] = image_size()?;
    Ok(points.into_iter().map(|[x, y]| [x * width as f64, y * height as f64]).collect())
}

fn are_shares(points: &[[f64; 2]]) -> bool {
    points.as_flattened().iter().all(|value| SHARES.contains(value))
}

/// Reads the one array of a file that can be points, or the one called `pts`.
fn read_point_array(file: &Path) -> Result<Vec<[f64; 2]>> {
    let mut arrays = ArrayFile::open(file)?;
    // The orientation of an array that can be points, and the number of values for each.
    let layout = |index: usize| match arrays.entries[index].shape[..] {
        _ if arrays.entries[index].is_text => None,
        [_, 2] | [1, _, 2] => Some((Orientation::Rows, 2)),
        [2, _] => Some((Orientation::Columns, 2)),
        [4..=usize::MAX, 3] | [1, _, 3] => Some((Orientation::Rows, 3)),
        _ => None,
    };
    let mut candidates: Vec<_> = (0..arrays.entries.len()).filter_map(|index| Some((index, layout(index)?))).collect();
    if candidates.len() > 1 {
        candidates.retain(|(index, _)| is_among(&arrays.entries[*index].name, "pts landmarks"));
    }
    let [(index, (orientation, width))] = candidates[..] else {
        return Err(Error::invalid(
            file,
            "it needs one variable with a row of x and y for each point, or one called pts",
        ));
    };
    require_width(file, arrays.entries[index].count())?;
    let values = arrays.numbers(index)?.into_rows(orientation);
    Ok(values.chunks_exact(width).map(|point| [point[0], point[1]].map(f64::from)).collect())
}

/// The lines of a text file, sorted by what they hold.
#[derive(Default)]
struct Lines<'a> {
    /// The number of points that the file says it has.
    announced: Option<f64>,
    /// The last line of words above the points.
    header: Vec<&'a str>,
    /// Each line of numbers, with its row. A cell that is no number is NaN.
    numbers: Vec<(u64, Vec<f64>)>,
}

fn read_lines(file: &Path) -> Result<Vec<[f64; 2]>> {
    let text = read_text(file)?;
    let lines = sort_lines(file, &text)?;
    let points = match &lines.numbers[..] {
        [] => Vec::new(),
        [(row, only)] if only.len() > 3 => pair_up(only, &lines.header).ok_or_else(|| {
            Error::at_row(
                file,
                *row,
                "points on one line must be x y x y and so on, or have headings such as x1 and y1",
            )
        })?,
        [(row, first), ..] => {
            let [x, y] = find_columns(&lines, first.len()).map_err(|problem| Error::at_row(file, *row, problem))?;
            let point = |(row, numbers): &(u64, Vec<f64>)| {
                let fits = numbers.len() == first.len() || (lines.header.len() > 2 && numbers.len() > x.max(y));
                let is_whole = fits && numbers[x].is_finite() && numbers[y].is_finite();
                is_whole.then(|| [numbers[x], numbers[y]]).ok_or_else(|| not_a_point(file, *row))
            };
            lines.numbers.iter().map(point).collect::<Result<_>>()?
        }
    };
    match lines.announced {
        Some(count) if count != points.len() as f64 => {
            Err(Error::invalid(file, format!("it announces {count} points but holds {}", points.len())))
        }
        _ => Ok(points),
    }
}

fn not_a_point(file: &Path, row: u64) -> Error {
    Error::at_row(file, row, "a point must be two finite numbers, x and y, in as many columns as the other points")
}

fn sort_lines<'a>(file: &Path, text: &'a str) -> Result<Lines<'a>> {
    let mut lines = Lines::default();
    let has_thousands_points = text.contains(';') && has_decimal_comma(text);
    let parse = |cell: &&str| parse_number(cell).filter(|_| !(has_thousands_points && may_group_thousands(cell, '.')));
    for (row, line) in numbered_lines(text) {
        let cells = split_line(line.strip_prefix("# ").unwrap_or(line));
        let numbers: Vec<Option<f64>> = cells.iter().map(parse).collect();
        let is_above = lines.numbers.is_empty();
        let has_axes = [0, 1].iter().all(|&wanted| lines.header.iter().any(|heading| axis(heading) == Some(wanted)));
        let is_point = matches!(numbers[..], [Some(_), Some(_), ..] | [_, Some(_), Some(_), ..]);
        match numbers[..] {
            _ if line.starts_with("# ") && is_above && !has_axes => lines.header = cells,
            _ if cells.is_empty() || line.starts_with("# ") || ["{", "}"].contains(&line.trim()) => {}
            _ if row == 1 && line.contains(',') && is_column_numbers(&cells) => {}
            [Some(count)] if is_above => lines.announced = Some(count),
            _ if is_point || (has_axes && numbers.iter().any(Option::is_some)) => {
                lines.numbers.push((row, numbers.iter().map(|number| number.unwrap_or(f64::NAN)).collect()));
            }
            [None, Some(_)] if is_missing(cells[0]) || is_garbled_number(cells[0]) => {
                return Err(not_a_point(file, row));
            }
            [None, ..] if is_above => match line.trim().strip_prefix("n_points:") {
                Some(count) => lines.announced = parse_number(count),
                None if has_axes => {}
                None => lines.header = cells,
            },
            _ if line.starts_with('#') && !line.contains('!') => {}
            _ => return Err(not_a_point(file, row)),
        }
    }
    Ok(lines)
}

/// The axis that a heading names: 0 for x and 1 for y.
fn axis(heading: &str) -> Option<usize> {
    let words = words(heading);
    ["x col column u", "y row v"].iter().position(|names| words.iter().any(|word| is_among(word, names)))
}

/// Reads the points of one line, by their headings if there are any.
fn pair_up(numbers: &[f64], header: &[&str]) -> Option<Vec<[f64; 2]>> {
    if header.len() != numbers.len() {
        let (points, rest) = numbers.as_chunks();
        return rest.is_empty().then(|| points.to_vec());
    }
    let along = |wanted: usize| header.iter().zip(numbers).filter(move |(heading, _)| axis(heading) == Some(wanted));
    let points: Vec<[f64; 2]> = along(0).zip(along(1)).map(|((_, &x), (_, &y))| [x, y]).collect();
    (!points.is_empty() && along(0).count() == along(1).count()).then_some(points)
}

/// The columns of x and y, in lines of `width` numbers.
fn find_columns(lines: &Lines<'_>, width: usize) -> std::result::Result<[usize; 2], &'static str> {
    // R gives no heading to its column of row names.
    if let unnamed @ (0 | 1) = width.saturating_sub(lines.header.len()) {
        let find = |wanted: usize| {
            let exact = lines.header.iter().position(|heading| key(heading) == ["x", "y"][wanted]);
            exact.or_else(|| lines.header.iter().position(|heading| axis(heading) == Some(wanted)))
        };
        if let (Some(x), Some(y)) = (find(0), find(1))
            && x.max(y) < width
        {
            return Ok([x + unnamed, y + unnamed]);
        }
    }
    let first_column = || lines.numbers.iter().map(|(_, numbers)| numbers[0]);
    let counts_from = |start: u32| first_column().zip(start..).all(|(value, index)| value == f64::from(index));
    let has_index = width > 2 && (counts_from(0) || counts_from(1) || first_column().all(f64::is_nan));
    match (has_index, width) {
        (false, 2 | 3) => Ok([0, 1]),
        (true, 3 | 4) if lines.numbers.len() > 1 => Ok([1, 2]),
        _ => Err("it is not clear which columns are the points; head them x and y"),
    }
}
