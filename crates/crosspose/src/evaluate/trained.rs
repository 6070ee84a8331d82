//! Testing a model that is trained already.

use crosspose_eval::{Decisions, Protocol, RandomSplits, Summary};

use super::comparison::Comparison;
use super::labels::Labels;
use super::readings::Reading;
use super::splits::Splitting;
use crate::error::Result;
use crate::extraction::Purpose;
use crate::input::Input;
use crate::job::Job;
use crate::model::Model;
use crate::open_set::open_set_trials;

impl Model {
    /// Its results on the input's gallery and probes. If the input has no splits, each identity's most frontal sample
    /// is enrolled, or a seeded random one where there are no poses, and the others are probes.
    pub fn test(&self, input: &Input, job: &Job<'_>) -> Result<Summary> {
        let untrained = RandomSplits { count: 1, train_share: 0.0, ..RandomSplits::default() };
        let random = if input.listing.has_splits() { RandomSplits::default() } else { untrained };
        let Protocol { gallery, probes, .. } =
            Splitting { random, ..Splitting::default() }.protocols(input, self.poses())?.remove(0);
        let labels = Labels::new(input, self.poses())?;
        let read = |mut rows: Vec<usize>| {
            let reading = Reading(self.read(input, &rows, Purpose::Study, job)?);
            rows.retain(|&row| reading.has(row));
            Result::Ok((
                Reading::examples(input, &rows, self.features().width(), self.poses(), |_| &reading)?,
                labels.select(&rows),
            ))
        };
        let (gallery, gallery_labels) = read(gallery)?;
        let (probes, probe_labels) = read(probes)?;
        let (trial, _) = Comparison::new(self, &gallery, &probes, job.progress)?.assess(
            &gallery_labels,
            &probe_labels,
            job.progress,
        )?;
        let decisions = Decisions::of(&open_set_trials(self, &gallery, &probes, job.progress)?);
        Ok(Summary { decisions, ..Summary::new(self.method.name(), &[trial], &labels.poses) })
    }
}
