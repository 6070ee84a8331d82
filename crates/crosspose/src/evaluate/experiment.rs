//! Identification protocols with their features read, on which any number of methods can be run.

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use crosspose_core::{Side, Vectors};
use crosspose_eval::{Assessment, Decisions, Protocol, Summary};
use crosspose_features::Recipe;

use super::distance_matrix::DistanceMatrix;
use super::feature_store::{Conditions, FeatureStore, mean_seconds, used_rows};
use super::labels::Labels;
use super::results::Sizes;
use super::{leaks, scores};
use crate::error::{Error, Result};
use crate::feature_choice::FeatureChoice;
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;
use crate::model::Model;
use crate::open_set::open_set_trials;
use crate::settings::Settings;
use crate::training::Training;

/// One method's results.
#[derive(Debug, Clone)]
pub struct Run {
    /// The figures over all splits.
    pub summary: Summary,
    /// Each split's trial.
    pub trials: Vec<Assessment>,
}

/// Checked protocols and their features.
pub struct Experiment<'a> {
    protocols: Vec<Protocol>,
    labels: Labels,
    store: FeatureStore<'a>,
}

impl<'a> Experiment<'a> {
    /// Checks the protocols for leaks, and reads the features of every sample that they use.
    pub fn prepare(
        input: &'a Input,
        protocols: Vec<Protocol>,
        training: &Training,
        conditions: Conditions,
        job: &Job<'_>,
    ) -> Result<Self> {
        let labels = Labels::new(input, &training.poses)?;
        require_mates(input, &labels, &protocols)?;
        let FeatureChoice { names, options, .. } = &training.features;
        let by_landmarks =
            input.vectors().is_some() || Recipe::wants_landmarks(names.as_deref().unwrap_or_default(), options);
        leaks::check(&input.listing, &labels, &protocols, &used_rows(&protocols), by_landmarks)?;

        let store = FeatureStore::read(input, &protocols, training, conditions, job)?;
        let protocols: Vec<Protocol> = protocols.iter().map(|protocol| store.usable(protocol)).collect();
        require_mates(input, &labels, &protocols)?;
        Ok(Self { protocols, labels, store })
    }

    /// The protocols, less any samples that were skipped.
    pub fn protocols(&self) -> &[Protocol] {
        &self.protocols
    }

    /// The size of the first protocol.
    pub fn sizes(&self) -> Sizes {
        let Protocol { train, gallery, probes } = &self.protocols[0];
        let identities =
            |rows: &[usize]| rows.iter().map(|&row| self.labels.of_rows[row].identity).collect::<HashSet<_>>();
        let tested = &identities(gallery) | &identities(probes);
        Sizes {
            splits: self.protocols.len(),
            train: train.len(),
            gallery: gallery.len(),
            probes: probes.len(),
            gallery_identities: identities(gallery).len(),
            shared_identities: tested.intersection(&identities(train)).count(),
        }
    }

    /// The number of pictures in which no face stood out.
    pub fn faceless(&self) -> usize {
        self.store.faceless()
    }

    /// What a reader should know of the features, of failures to acquire and of the camera rule.
    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = self.store.notes();
        if self.faceless() > 0 {
            notes.push(format!(
                "No face stood out in {} pictures. They do not train, and count as failures in the gallery and as probes.",
                self.faceless()
            ));
        }
        if self.labels.has_cameras() {
            let left_out = self.same_camera_comparisons();
            let decisions = if left_out > 0 { " Decisions are not counted." } else { "" };
            notes.push(format!(
                "The camera rule applies: gallery rows with a probe's identity and camera are left out ({left_out} \
                 comparisons), and ranks count gallery rows.{decisions}"
            ));
        }
        notes
    }

    fn same_camera_comparisons(&self) -> usize {
        self.protocols.iter().map(|protocol| self.labels.same_camera_comparisons(protocol)).sum()
    }

    /// The features of a protocol's rows, as they are on one side of the comparison. No side means training.
    pub fn features(&self, rows: &[usize], side: Option<Side>) -> Result<Vectors> {
        Ok(self.store.examples(rows, side)?.features.into_owned())
    }

    /// Trains and tests one method on every protocol. With `scores`, it writes them all to that folder.
    ///
    /// Decisions are counted if the training calibrates, unless the camera rule leaves anything out: a gallery knows
    /// nothing of cameras, and would find the mates that the rule forbids.
    pub fn run(&self, method: Method, settings: &Settings, scores: Option<&Path>, job: &Job<'_>) -> Result<Run> {
        let calibrate = self.store.training.calibrate && self.same_camera_comparisons() == 0;
        let training = Training { method, settings: settings.clone(), calibrate, ..self.store.training.clone() };
        let mut trials = Vec::new();
        let mut open_set = Vec::new();
        let mut fit_times = Vec::new();
        let mut match_times = Vec::new();
        let mut fitted: Option<(&Vec<usize>, Model)> = None;
        for (split, protocol) in self.protocols.iter().enumerate() {
            job.progress.step(method.name(), split, self.protocols.len())?;
            // Protocols in a row that differ only in their gallery or probes share a model.
            let model = match fitted.take() {
                Some((rows, model)) if *rows == protocol.train => model,
                _ => {
                    let (model, time) = self.store.fit(&training, &protocol.train, job)?;
                    fit_times.push(time);
                    model
                }
            };
            let [gallery, probes] = self.store.test_examples(protocol, method)?;

            let start = Instant::now();
            let matrix = DistanceMatrix::new(&model, &gallery, &probes, job.progress)?;
            let encoding = start.elapsed();
            let (trial, comparing) = self.labels.assess(protocol, &matrix, job.progress)?;
            match_times.push(encoding + comparing);
            trials.push(trial);

            if calibrate {
                open_set.extend(open_set_trials(&model, &gallery, &probes, job.progress)?);
            }
            if let Some(folder) = scores {
                let name =
                    if self.protocols.len() == 1 { method.to_string() } else { format!("{method}-{}", split + 1) };
                let listing = &self.store.input.listing;
                scores::export(folder, &name, listing, &self.labels, protocol, &|probes| matrix.rows(probes))?;
            }
            fitted = Some((&protocol.train, model));
        }
        let summary = Summary {
            fit_seconds: Some(mean_seconds(&fit_times)),
            match_seconds: Some(mean_seconds(&match_times)),
            decisions: Decisions::of(&open_set),
            ..Summary::new(method.name(), &trials, &self.labels.poses)
        };
        Ok(Run { summary, trials })
    }
}

fn require_mates(input: &Input, labels: &Labels, protocols: &[Protocol]) -> Result<()> {
    let has_mate = |protocol: &Protocol| {
        let enrolled: HashSet<usize> = protocol.gallery.iter().map(|&row| labels.of_rows[row].identity).collect();
        protocol.probes.iter().any(|&row| enrolled.contains(&labels.of_rows[row].identity))
    };
    if !protocols.is_empty() && protocols.iter().all(has_mate) {
        return Ok(());
    }
    Err(Error::from(crosspose_eval::Error::NoMates).at(input.listing.whole()))
}
