//! Picking and joining rows.

use crosspose_core::{Rows, Vectors};

/// At most `count` of the indices below `total`, evenly spaced.
pub(crate) fn evenly_spaced(total: usize, count: usize) -> impl Iterator<Item = usize> {
    let count = count.min(total);
    (0..count).map(move |index| index * total / count)
}

/// Concatenates, row by row, the `parts` computed from `rows`, which are `width` values wide in all. It works on a
/// batch at a time, so that intermediate results stay small.
pub(crate) fn concatenate(rows: Rows<'_>, width: usize, parts: impl Fn(Rows<'_>) -> Vec<Vectors>) -> Vectors {
    const BATCH_ROWS: usize = 2048;
    let mut joined = Vectors::zeros(rows.len(), width);
    for first_row in (0..rows.len()).step_by(BATCH_ROWS) {
        let mut column = 0;
        for part in parts(rows.slice(first_row..first_row + BATCH_ROWS)) {
            for (row, values) in (first_row..).zip(part.rows().iter()) {
                joined.row_mut(row)[column..][..values.len()].copy_from_slice(values);
            }
            column += part.width();
        }
    }
    joined
}
