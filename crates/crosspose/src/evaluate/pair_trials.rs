//! Training and testing methods on the folds of a list of pairs.

use std::path::Path;
use std::time::Instant;

use crosspose_dataset::{Pair, escape_cell};
use crosspose_eval::{PairFold, ScoredPair, Summary, most_accurate_threshold};
use rayon::prelude::*;

use super::distance_matrix::DistanceMatrix;
use super::feature_store::{Conditions, FeatureStore, mean_seconds};
use super::pair_folds::PairFolds;
use super::scores::score_file;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;
use crate::model::Model;
use crate::training::Training;

/// Folds of pairs with their features read, on which any number of methods can be run.
pub(super) struct PairTrials<'a> {
    folds: &'a PairFolds<'a>,
    store: FeatureStore<'a>,
}

impl<'a> PairTrials<'a> {
    pub fn prepare(
        input: &'a Input,
        folds: &'a PairFolds<'a>,
        training: &Training,
        conditions: Conditions,
        job: &Job<'_>,
    ) -> Result<Self> {
        Ok(Self { folds, store: FeatureStore::read(input, &folds.protocols(), training, conditions, job)? })
    }

    /// What a reader should know of the features, and of failures to acquire.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.store.notes();
        let is_acquired = |pair: &&Pair| self.store.has_subjects(pair.a, pair.b);
        let failures = self.folds.pairs.len() - self.folds.pairs.iter().filter(is_acquired).count();
        if failures > 0 {
            notes.push(format!(
                "In {failures} of the pairs, a picture is broken or has no clear face. Such a pair is an error in the accuracy. \
                 In the other rates a genuine one is rejected, and an impostor one is left out."
            ));
        }
        notes
    }

    /// Trains and tests one method on every fold. With `scores`, it writes each pair's score to that folder.
    pub fn run(&self, method: Method, scores: Option<&Path>, job: &Job<'_>) -> Result<Summary> {
        let training = Training { method, calibrate: false, ..self.store.training.clone() };
        let mut tested = Vec::new();
        let mut fit_times = Vec::new();
        let mut match_times = Vec::new();
        for (fold, protocol) in self.folds.folds.iter().zip(self.folds.protocols()) {
            job.progress.step(method.name(), tested.len(), self.folds.folds.len())?;
            let (model, fit_time) = self.store.fit(&training, &self.store.usable(&protocol).train, job)?;
            fit_times.push(fit_time);
            let for_threshold = if method.learns() { &fold.validation } else { &fold.others };
            let threshold = most_accurate_threshold(&self.compare(&model, for_threshold, job)?);

            let start = Instant::now();
            tested.push(PairFold { pairs: self.compare(&model, &fold.test, job)?, threshold });
            match_times.push(start.elapsed());
        }
        if let Some(folder) = scores {
            self.export(folder, method, &tested)?;
        }
        let summary = Summary::of_pairs(method.name(), &tested)?;
        Ok(Summary {
            fit_seconds: Some(mean_seconds(&fit_times)),
            match_seconds: Some(mean_seconds(&match_times)),
            ..summary
        })
    }

    /// The distances of the pairs with these indices. Each sample is encoded once for each side that it is on.
    fn compare(&self, model: &Model, indices: &[usize], job: &Job<'_>) -> Result<Vec<ScoredPair>> {
        let sides = self.folds.sides(indices);
        let [gallery, probes] = self.store.test_examples(&sides, model.method)?;
        let matrix = DistanceMatrix::new(model, &gallery, &probes, job.progress)?;
        let position = |rows: &[usize], row: usize| rows.partition_point(|&other| other < row);
        let score = |&index: &usize| {
            let Pair { a, b, same, .. } = self.folds.pairs[index];
            let distance = matrix.get(position(&sides.probes, b), position(&sides.gallery, a));
            if distance.is_some_and(|distance| !distance.is_finite()) {
                return Err(Error::TooFar);
            }
            Ok(ScoredPair { distance, same, identity: self.folds.identities[a] })
        };
        indices.par_iter().map(score).collect()
    }

    /// Writes the scores in the list's order: as `METHOD.csv` with the pairs, and as `METHOD.txt` with 1 for a genuine
    /// pair and -1 for an impostor. A score is the negated distance, or NaN for a pair that was not acquired.
    fn export(&self, folder: &Path, method: Method, tested: &[PairFold]) -> Result<()> {
        let listing = &self.store.input.listing;
        let mut scores = vec![f32::NAN; self.folds.pairs.len()];
        for (fold, scored) in self.folds.folds.iter().zip(tested) {
            for (&index, pair) in fold.test.iter().zip(&scored.pairs) {
                scores[index] = pair.distance.map_or(f32::NAN, |distance| 0.0 - distance);
            }
        }
        let scored = || self.folds.pairs.iter().zip(&scores);
        score_file(folder, &format!("{method}.csv"), listing)?.write(|out| {
            let mut writer = csv::Writer::from_writer(out);
            writer.write_record(["a", "b", "same", "fold", "score"])?;
            for (pair, score) in scored() {
                let [a, b] = [pair.a, pair.b].map(|row| escape_cell(&listing.name(row)).into_owned());
                writer.write_record([
                    a,
                    b,
                    u8::from(pair.same).to_string(),
                    pair.fold.to_string(),
                    score.to_string(),
                ])?;
            }
            writer.flush()
        })?;
        score_file(folder, &format!("{method}.txt"), listing)?.write(|out| {
            scored().try_for_each(|(pair, score)| writeln!(out, "{} {score}", if pair.same { 1 } else { -1 }))
        })
    }
}
