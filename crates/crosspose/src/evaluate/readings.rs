//! Features that were read for a study, looked up by row.

use crosspose_core::Vectors;
use crosspose_dataset::PoseNames;

use crate::error::Result;
use crate::examples::{Example, Examples};
use crate::extraction::Batch;
use crate::input::Input;
use crate::observation::Observation;

/// A batch with at most one subject for each row.
pub(super) struct Reading<'a>(pub Batch<'a>);

impl Reading<'_> {
    /// Whether the row was read, with or without a face. Otherwise it was skipped as broken.
    pub fn has(&self, row: usize) -> bool {
        self.has_subject(row) || self.0.faceless.binary_search(&row).is_ok()
    }

    pub fn has_subject(&self, row: usize) -> bool {
        self.0.rows.binary_search(&row).is_ok()
    }

    /// These rows, each from its own reading. One with no face has zeros as features.
    pub fn examples<'a, 'r>(
        input: &'a Input,
        rows: &[usize],
        width: usize,
        poses: &PoseNames,
        reading_of: impl Fn(usize) -> &'r Reading<'r>,
    ) -> Result<Examples<'a>> {
        let mut features = Vectors::zeros(rows.len(), width);
        let mut labels = Vec::with_capacity(rows.len());
        for (index, &row) in rows.iter().enumerate() {
            let batch = &reading_of(row).0;
            let observation = match batch.rows.binary_search(&row) {
                Ok(subject) => {
                    features.row_mut(index).copy_from_slice(batch.features.rows().row(subject));
                    batch.observation(input, subject)
                }
                Err(_) => Observation { is_missing: true, ..Observation::default() },
            };
            labels.push(Example::of_row(input, row, poses, observation)?);
        }
        Ok(Examples { features: features.into(), labels })
    }
}
