//! Which way the samples of an array run.

use std::path::Path;

use crate::arrays::describe_shape;
use crate::error::{Error, Result};
use crate::options::Orientation;
use crate::text::extension;

/// A first axis that is within this share of the number of samples more likely has lost or gained rows.
const NEAR_MISS: f64 = 0.125;

/// Whether an axis at either end of `shape` has a place for each sample.
pub(super) fn fits(shape: &[usize], samples: usize) -> bool {
    shape.first() == Some(&samples) || shape.last() == Some(&samples) || (samples == 1 && shape.len() == 1)
}

/// The orientation that gives `samples` vectors. `wanted` is the user's choice.
pub(super) fn orient(file: &Path, shape: &[usize], samples: usize, wanted: Option<Orientation>) -> Result<Orientation> {
    let is_one_vector = samples == 1 && shape.len() == 1;
    let in_rows = (is_one_vector || shape.first() == Some(&samples)) && wanted != Some(Orientation::Columns);
    let in_columns = shape.last() == Some(&samples) && wanted != Some(Orientation::Rows);
    let is_near_miss = shape.first().is_some_and(|&rows| rows.abs_diff(samples) as f64 <= NEAR_MISS * samples as f64);
    let size = describe_shape(shape);
    let doubt = |problem: String| Err(Error::ambiguous(file, "samples_in", problem));
    match (in_rows, in_columns) {
        _ if shape.contains(&0) => Err(Error::invalid(file, format!("the array is {size}, which holds nothing"))),
        // MATLAB's users keep samples in columns as often as in rows; everyone else keeps them in rows.
        (true, true) if extension(file) == "mat" && samples > 1 => {
            doubt(format!("the array is {size}, so samples could run either way; add `samples_in` rows or columns"))
        }
        (true, _) => Ok(Orientation::Rows),
        (false, true) if is_near_miss && wanted.is_none() => doubt(format!(
            "the array is {size} for {samples} samples, so rows may be lost or extra; if its columns are the samples, \
             add `samples_in` columns"
        )),
        (false, true) => Ok(Orientation::Columns),
        (false, false) => Err(Error::invalid(
            file,
            format!("the array is {size}, but the manifest has {samples} rows; it needs one vector for each"),
        )),
    }
}
