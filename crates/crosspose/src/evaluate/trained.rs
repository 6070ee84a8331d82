//! Testing a model that is trained already.

use crosspose_eval::{Assessment, Decisions, Protocol, RandomSplits, Summary};

use super::distance_matrix::DistanceMatrix;
use super::labels::Labels;
use super::readings::Reading;
use super::splits::Splitting;
use crate::error::Result;
use crate::examples::Examples;
use crate::extraction::Purpose;
use crate::input::Input;
use crate::job::Job;
use crate::model::Model;
use crate::open_set::open_set_trials;

/// A model's trial on an input's gallery and probes.
struct Trial<'a> {
    labels: Labels,
    protocol: Protocol,
    gallery: Examples<'a>,
    probes: Examples<'a>,
    assessment: Assessment,
}

impl Model {
    /// Its results on the input's gallery and probes. If the input has no splits, each identity's most frontal sample
    /// is enrolled, or a seeded random one where there are no poses, and the others are probes.
    pub fn test(&self, input: &Input, job: &Job<'_>) -> Result<Summary> {
        let Trial { labels, protocol, gallery, probes, assessment } = self.trial(input, job)?;
        let mut summary = Summary::new(self.method.name(), &[assessment], &labels.poses);
        if labels.same_camera_comparisons(&protocol) == 0 {
            summary.decisions = Decisions::of(&open_set_trials(self, &gallery, &probes, job.progress)?);
        }
        Ok(summary)
    }

    /// For each probe of [`Self::test`] that has a mate, its index in the input and the rank of that mate.
    pub fn ranks(&self, input: &Input, job: &Job<'_>) -> Result<Vec<(usize, usize)>> {
        let Trial { protocol, assessment, .. } = self.trial(input, job)?;
        let outcomes = protocol.probes.into_iter().zip(assessment.outcomes);
        Ok(outcomes.filter_map(|(row, outcome)| Some((row, outcome.mate?.rank))).collect())
    }

    fn trial<'a>(&self, input: &'a Input, job: &Job<'_>) -> Result<Trial<'a>> {
        let untrained = RandomSplits { count: 1, train_share: 0.0, ..RandomSplits::default() };
        let random = if input.listing.has_splits() { RandomSplits::default() } else { untrained };
        let mut protocol = Splitting { random, ..Splitting::default() }.protocols(input, self.poses())?.remove(0);
        let labels = Labels::new(input, self.poses())?;
        let read = |rows: &mut Vec<usize>| {
            let reading = Reading(self.read(input, rows, Purpose::Study, job)?);
            rows.retain(|&row| reading.has(row));
            Reading::examples(input, rows, self.features().width(), self.poses(), |_| &reading)
        };
        let gallery = read(&mut protocol.gallery)?;
        let probes = read(&mut protocol.probes)?;
        let matrix = DistanceMatrix::new(self, &gallery, &probes, job.progress)?;
        let (assessment, _) = labels.assess(&protocol, &matrix, job.progress)?;
        Ok(Trial { labels, protocol, gallery, probes, assessment })
    }
}
