//! From a choice of methods and a protocol to an evaluation.

use std::path::PathBuf;

use crosspose_dataset::Pair;
use crosspose_eval::{Protocol, Summary, test_against_best};

use super::experiment::Experiment;
use super::feature_store::Conditions;
use super::pair_folds::PairFolds;
use super::pair_trials::PairTrials;
use super::results::{Evaluation, Sizes, Skipped};
use super::splits::Splitting;
use super::{folds, mistakes};
use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;
use crate::training::Training;

/// What to evaluate, and how.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The methods, by default the one in `training`. The yardsticks `nearest` and `cosine` are always added.
    pub methods: Vec<Method>,
    /// Whether a method that the input does not allow is listed as skipped, instead of ending the evaluation.
    pub skips_unfit_methods: bool,
    /// The settings and features that all methods share.
    pub training: Training,
    /// Pairs of the input's samples to verify, in place of a gallery and probes.
    pub pairs: Option<Vec<Pair>>,
    /// How to split input that has no `split` or `fold` column.
    pub splitting: Splitting,
    /// What the probes are denied.
    pub conditions: Conditions,
    /// A folder to write every score to.
    pub scores: Option<PathBuf>,
    /// How many of the first method's worst mistakes to collect, with thumbnails.
    pub mistakes: usize,
}

impl Plan {
    /// Checks the protocol, reads the features once, and then trains and tests each method on each split or fold.
    pub fn evaluate(&self, input: &Input, job: &Job<'_>) -> Result<Evaluation> {
        if let Some(folder) = &self.scores {
            std::fs::create_dir_all(folder).map_err(crosspose_dataset::Error::io(folder))?;
        }
        let mut evaluation = match &self.pairs {
            Some(pairs) => self.verify(input, pairs, job)?,
            None => self.identify(input, job)?,
        };
        test_against_best(&mut evaluation.results);
        evaluation.notes.extend(skip_notes(&evaluation.skipped));
        Ok(evaluation)
    }

    fn identify(&self, input: &Input, job: &Job<'_>) -> Result<Evaluation> {
        let folds = folds::protocols(input, &self.splitting, &self.training.poses)?;
        let has_folds = folds.is_some();
        let protocols = folds.map_or_else(|| self.splitting.protocols(input, &self.training.poses), Ok)?;
        let mut evaluation = Evaluation::default();
        let methods = self.checked_methods(input, &protocols, &mut evaluation)?;
        let experiment = Experiment::prepare(input, protocols, &self.shared_training(), self.conditions, job)?;
        evaluation.protocol = Some(experiment.sizes());
        evaluation.notes = self.split_notes(input, experiment.sizes(), has_folds);
        evaluation.notes.extend(experiment.notes());

        for method in methods {
            let run = experiment.run(method, &self.training.settings, self.scores.as_deref(), job);
            let Some(run) = self.unless_unfit(method, run, &mut evaluation)? else { continue };
            if evaluation.results.is_empty() {
                evaluation.mistakes = mistakes::worst(input, &experiment.protocols()[0], &run.trials[0], self.mistakes);
            }
            evaluation.results.push(run.summary);
        }
        evaluation.notes.extend(stranger_note(&evaluation.results[0]));
        Ok(evaluation)
    }

    fn verify(&self, input: &Input, pairs: &[Pair], job: &Job<'_>) -> Result<Evaluation> {
        if self.splitting != Splitting::default() {
            let problem = "the pairs have their own folds; leave out the options for random splits";
            return Err(input.listing.whole().invalid(problem).into());
        }
        let folds = PairFolds::new(&input.listing, pairs)?;
        let input = &input.relabelled(folds.labelled(&input.listing));
        let mut evaluation = Evaluation { pairs: Some(folds.counts()), ..Evaluation::default() };
        let methods = self.checked_methods(input, &folds.protocols(), &mut evaluation)?;
        let trials = PairTrials::prepare(input, &folds, &self.shared_training(), self.conditions, job)?;
        evaluation.notes = folds.notes(methods.iter().any(|method| method.learns()));
        evaluation.notes.extend(trials.notes());

        for method in methods {
            let run = trials.run(method, self.scores.as_deref(), job);
            if let Some(summary) = self.unless_unfit(method, run, &mut evaluation)? {
                evaluation.results.push(summary);
            }
        }
        Ok(evaluation)
    }

    /// The methods that were asked for and the yardsticks, each once.
    fn methods_with_yardsticks(&self) -> Vec<Method> {
        let asked = if self.methods.is_empty() { &[self.training.method] } else { &self.methods[..] };
        let mut methods = Vec::new();
        for &method in asked.iter().chain(&[Method::Nearest, Method::Cosine]) {
            if !methods.contains(&method) {
                methods.push(method);
            }
        }
        methods
    }

    /// The methods share their features, which by default are those of `auto` if it is among them.
    fn shared_training(&self) -> Training {
        let methods = self.methods_with_yardsticks();
        let method = if methods.contains(&Method::Auto) { Method::Auto } else { methods[0] };
        Training { method, ..self.training.clone() }
    }

    /// The methods that can train on every protocol, as far as the labels show.
    fn checked_methods(
        &self,
        input: &Input,
        protocols: &[Protocol],
        evaluation: &mut Evaluation,
    ) -> Result<Vec<Method>> {
        let mut methods = Vec::new();
        for method in self.methods_with_yardsticks() {
            let training = Training { method, ..self.training.clone() };
            let check = |protocol: &Protocol| {
                if method.learns() && protocol.train.is_empty() {
                    return Err(self.nothing_to_learn(input, method));
                }
                training.check(input, &protocol.train)
            };
            if self.unless_unfit(method, protocols.iter().try_for_each(check), evaluation)?.is_some() {
                methods.push(method);
            }
        }
        Ok(methods)
    }

    fn nothing_to_learn(&self, input: &Input, method: Method) -> Error {
        let learner = if self.skips_unfit_methods { "learning" } else { method.name() };
        let problem = match self.pairs {
            None => format!("no row has the split \"train\", which {learner} needs"),
            Some(_) => format!(
                "{learner} needs other identities than a fold's own, in other folds or in rows with the split \"train\"; \
                 add some, or use the method cosine"
            ),
        };
        input.listing.whole().invalid(problem).into()
    }

    /// What a step gave. None if the input does not allow `method` and the plan skips such, which it then records.
    fn unless_unfit<T>(&self, method: Method, step: Result<T>, evaluation: &mut Evaluation) -> Result<Option<T>> {
        match step {
            Err(error) if self.skips_unfit_methods && method.learns() && is_about_the_data(&error) => {
                evaluation.skipped.push(Skipped { method, reason: error.to_string() });
                Ok(None)
            }
            step => step.map(Some),
        }
    }

    fn split_notes(&self, input: &Input, sizes: Sizes, has_folds: bool) -> Vec<String> {
        let Sizes { splits, train, gallery, probes, gallery_identities, shared_identities } = sizes;
        let counts = format!(
            "{train} training samples, a gallery of {gallery} ({gallery_identities} identities), {probes} probes."
        );
        let mut notes = vec![if has_folds {
            format!("{splits} splits from the \"fold\" column. The first has {counts}")
        } else if input.listing.has_splits() {
            counts
        } else {
            format!("{splits} random splits by identity (seed {}). The first has {counts}", self.splitting.random.seed)
        }];
        if !has_folds && input.listing.records().iter().any(|record| record.fold.is_some()) {
            notes.push("The \"fold\" column is not used, since it does not divide the test samples.".into());
        }
        if shared_identities > 0 {
            notes.push(format!("Training also sees {shared_identities} of the test identities."));
        }
        notes
    }
}

/// Whether the samples are what a method failed on, as opposed to an option, the system or the user's interruption.
fn is_about_the_data(error: &Error) -> bool {
    match error {
        Error::At { cause, .. } | Error::Fold(cause) => is_about_the_data(cause),
        Error::Method(error) => *error != crosspose_core::Error::Cancelled,
        Error::File(error) => !matches!(error, crosspose_dataset::Error::Io { .. }),
        Error::TooFar => true,
        _ => false,
    }
}

/// Says where the strangers of the open-set figures come from, if there are any.
fn stranger_note(result: &Summary) -> Option<String> {
    let Summary { probes, probes_without_mate, .. } = result;
    if *probes_without_mate > 0 {
        return Some(format!(
            "{probes_without_mate} of {probes} probes have no mate in the gallery. They count in the verification and \
             open-set rates, not in the ranks."
        ));
    }
    let halves = "Decisions are counted with each half of the gallery in turn, so that there are strangers.";
    result.decisions.is_some().then(|| halves.into())
}

/// A note for each reason, which names the methods that were skipped for it.
fn skip_notes(skipped: &[Skipped]) -> Vec<String> {
    let mut by_reason: Vec<(&str, Vec<&str>)> = Vec::new();
    for Skipped { method, reason } in skipped {
        match by_reason.iter_mut().find(|(known, _)| known == reason) {
            Some((_, methods)) => methods.push(method.name()),
            None => by_reason.push((reason, vec![method.name()])),
        }
    }
    by_reason.into_iter().map(|(reason, methods)| format!("Not run: {} ({reason}).", methods.join(", "))).collect()
}
