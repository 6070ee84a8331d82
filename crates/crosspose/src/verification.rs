//! Comparing two samples.

use crosspose_core::Side;
use crosspose_decision::{Decision, Rule, Status};

use crate::answer::Verdict;
use crate::enrolled::MemoryGallery;
use crate::error::{Error, Result};
use crate::extraction::Purpose;
use crate::identification::{Probes, identify_once};
use crate::input::Input;
use crate::job::Job;
use crate::model::Model;
use crate::rule::checked;

impl Model {
    /// Compares two inputs of one sample each, by searching for the first in a gallery that holds only the second.
    /// `rule` replaces the model's own. A closed set has no meaning here, so the default rule stands in for a model's.
    pub fn verify(&self, probe: &Input, enrolled: &Input, rule: Option<Rule>, job: &Job<'_>) -> Result<Verdict> {
        let rule = match (rule, self.rule) {
            (Some(Rule::ClosedSet), _) => {
                return Err(Error::unused_option("closed_set", "on a comparison of two samples"));
            }
            (None, Rule::ClosedSet) => Rule::default(),
            (given, own) => checked(given.unwrap_or(own))?,
        };
        if let Some(several) = [probe, enrolled].into_iter().find(|input| input.listing.records().len() != 1) {
            return Err(several.listing.whole().invalid("this holds several samples, but verify compares two").into());
        }
        let job = &Job { skip_broken: None, ..job.clone() };
        let asked = self.read(probe, &[0], Purpose::Verification, job)?;
        let known = self.read(enrolled, &[0], Purpose::Verification, job)?;

        let seen = known.observation(enrolled, 0);
        let template = self.encoder.templates(
            Side::Gallery,
            known.features.rows(),
            &self.poses_of(enrolled, &known),
            job.progress,
        )?;
        let gallery = MemoryGallery::new(template.into_owned(), [("", seen)].into_iter());
        let mut observation = asked.observation(probe, 0);
        observation.is_poor |= seen.is_poor;
        let probes = Probes::encode(
            self,
            asked.features.rows(),
            &self.poses_of(probe, &asked),
            vec![observation],
            job.progress,
        )?;
        let ranking = identify_once(self, &gallery, &probes, rule, job.progress)?.remove(0);

        let Decision { status, far, threshold } = ranking.decision;
        let is_undecided = status == Status::Possible && far.is_none();
        let same = (!is_undecided).then_some(status == Status::Match);
        Ok(Verdict { distance: ranking.matches[0].distance, same, threshold, status, far })
    }
}
