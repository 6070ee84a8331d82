//! The splits that an input's `fold` column gives.

use std::collections::HashSet;

use crosspose_dataset::{Listing, PoseNames, Record, Split};
use crosspose_eval::{Protocol, RandomSplits};

use super::splits::Splitting;
use crate::error::Result;
use crate::input::Input;

/// A protocol for each fold that has test samples, in order of appearance. None if there are fewer than two such folds.
///
/// If any row has the split "train", each fold is a whole protocol by itself, together with the rows that have no fold.
/// Otherwise a fold's rows are tested, and the other folds' rows train.
pub(super) fn protocols(input: &Input, splitting: &Splitting, poses: &PoseNames) -> Result<Option<Vec<Protocol>>> {
    let listing = &input.listing;
    let is_training = |record: &Record| record.split == Some(Split::Train);
    let mut seen = HashSet::new();
    let tested = listing.records().iter().filter(|record| !is_training(record));
    let folds: Vec<&str> =
        tested.filter_map(|record| record.fold.as_deref()).filter(|&fold| seen.insert(fold)).collect();
    if folds.len() < 2 {
        return Ok(None);
    }
    if splitting.random != RandomSplits::default() {
        let problem = "this has its own \"fold\" column; leave out the options for random splits, or pass over the \
                       column with `columns`, as in fold=ignore";
        return Err(listing.whole().invalid(problem).into());
    }
    let folds_are_whole = listing.records().iter().any(is_training);
    let protocol = |fold: &str| {
        let mut rows = Vec::new();
        let mut records = Vec::new();
        for (row, record) in listing.records().iter().enumerate() {
            let split = match record.fold.as_deref() {
                Some(own) if own == fold => record.split.unwrap_or(Split::Test),
                Some(_) if folds_are_whole => continue,
                Some(_) => Split::Train,
                None => record.split.unwrap_or(Split::Train),
            };
            rows.push(row);
            records.push(Record { split: Some(split), ..record.clone() });
        }
        let own = Input::images(Listing::from_records(&listing.whole().file, records));
        let Protocol { train, gallery, probes } = splitting.protocols(&own, poses)?.remove(0);
        let [train, gallery, probes] =
            [train, gallery, probes].map(|indices| indices.into_iter().map(|index| rows[index]).collect());
        Ok(Protocol { train, gallery, probes })
    };
    folds.into_iter().map(protocol).collect::<Result<_>>().map(Some)
}
