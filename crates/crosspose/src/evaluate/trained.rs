//! Testing a model that is trained already.

use crosspose_core::Side;
use crosspose_eval::{Protocol, RandomSplits, Summary, assess};

use super::labels::Labels;
use super::splits::Splitting;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::model::Model;

impl Model {
    /// Its results on the input's gallery and probes. If the input has no splits, each identity's most frontal sample
    /// is enrolled, or a seeded random one where there are no poses, and the others are probes.
    pub fn test(&self, input: &Input, job: &Job<'_>) -> Result<Summary> {
        let untrained = RandomSplits { count: 1, train_share: 0.0, ..RandomSplits::default() };
        let random = if input.listing.has_splits() { RandomSplits::default() } else { untrained };
        let Protocol { gallery, probes, .. } =
            Splitting { random, ..Splitting::default() }.protocols(input, &self.poses)?.remove(0);
        let (gallery, probes) =
            (self.templates(Side::Gallery, input, &gallery, job)?, self.templates(Side::Probe, input, &probes, job)?);
        let labels = Labels::new(input, &self.poses)?;
        let mut trial = assess(&labels.select(&gallery.rows), &labels.select(&probes.rows), |rows| {
            job.progress.step("matching", rows.start, probes.rows.len())?;
            let (asked, enrolled) = (probes.features.rows().slice(rows), gallery.features.rows());
            Ok::<_, Error>(crosspose_search::distances(self.matcher().distance(), asked, enrolled).into_values())
        })?;
        trial.threshold = self.decision.threshold(gallery.rows.len());
        Ok(Summary::new(self.method.name(), &[trial], &labels.poses))
    }
}
