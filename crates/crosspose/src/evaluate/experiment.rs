//! Protocols with their features read, on which any number of methods can be run.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use crosspose_core::{SAME_POSE, Side, Vectors};
use crosspose_eval::{Assessment, Decisions, Protocol, Summary};
use crosspose_features::{Recipe, Resolution};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::labels::Labels;
use super::readings::Reading;
use super::{Sizes, leaks, scores};
use crate::error::{Error, Result};
use crate::examples::Examples;
use crate::extraction::{Purpose, downscaled, read};
use crate::feature_choice::FeatureChoice;
use crate::feature_layout::FeatureLayout;
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;
use crate::model::Model;
use crate::open_set::open_set_trials;
use crate::settings::Settings;
use crate::training::Training;

/// What makes a test harder.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Conditions {
    /// Shrink probes by this factor and enlarge them again, and, as the ADPR paper does, training images that are not
    /// frontal.
    pub downscale: Option<f64>,
    /// Do not tell the methods the probes' poses.
    pub withhold_poses: bool,
}

/// One method's results.
#[derive(Debug, Clone)]
pub struct Run {
    /// Over all splits.
    pub summary: Summary,
    /// For each split.
    pub trials: Vec<Assessment>,
}

/// Checked protocols and their features.
pub struct Experiment<'a> {
    input: &'a Input<'a>,
    protocols: Vec<Protocol>,
    training: Training,
    conditions: Conditions,
    labels: Labels,
    layout: FeatureLayout,
    /// The resolution that `conditions` leaves a probe.
    lowered: Option<Resolution>,
    readings: Vec<(Resolution, Reading<'a>)>,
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
        let lowered = conditions.downscale.map(downscaled).transpose()?;
        let labels = Labels::new(input, &training.poses)?;
        require_mates(input, &labels, &protocols)?;
        let used = rows_where(&protocols, |_, _| true);
        input.require_images(&used, job)?;
        let FeatureChoice { names, options, .. } = &training.features;
        let by_landmarks =
            input.vectors().is_some() || Recipe::wants_landmarks(names.as_deref().unwrap_or_default(), options);
        leaks::check(&input.listing, &protocols, &used, by_landmarks)?;

        let training =
            Training { features: training.features.or_default_for(training.method, input), ..training.clone() };
        let shapes = if protocols[0].train.is_empty() { &protocols[0].gallery } else { &protocols[0].train };
        let (layout, extractor) = training.features.open(input, shapes, job)?;
        let mut experiment =
            Self { input, protocols: Vec::new(), training, conditions, lowered, labels, layout, readings: Vec::new() };
        for resolution in lowered.into_iter().chain([Resolution::Full, Resolution::Soft]) {
            let rows = rows_where(&protocols, |row, role| experiment.resolution(row, role) == resolution);
            if !rows.is_empty() {
                let batch = read(input, &rows, extractor.as_deref(), Purpose::Study, &|_| resolution, job)?;
                experiment.readings.push((resolution, Reading(batch)));
            }
        }
        // A picture with no face cannot train. In the gallery or as a probe, it counts as a failure.
        let is_usable = |row, role: Option<Side>| {
            let reading = experiment.reading(row, role);
            if role.is_some() { reading.has(row) } else { reading.has_subject(row) }
        };
        let readable = |protocol: &Protocol| {
            let keep =
                |(rows, role): (&Vec<usize>, _)| rows.iter().copied().filter(|&row| is_usable(row, role)).collect();
            let [train, gallery, probes] = roles(protocol).map(keep);
            Protocol { train, gallery, probes }
        };
        experiment.protocols = protocols.iter().map(readable).collect();
        require_mates(input, &experiment.labels, &experiment.protocols).map(|()| experiment)
    }

    /// The protocols, less any samples that were skipped.
    pub fn protocols(&self) -> &[Protocol] {
        &self.protocols
    }

    /// What the features are, for people to read.
    pub fn describe_features(&self) -> String {
        let names: Vec<String> = self.layout.blocks.iter().map(|block| block.name.clone()).collect();
        let softened = if self.training.features.soften == Some(true) {
            "; a third of the training images are softened"
        } else {
            ""
        };
        format!("{} values of {}{softened}", self.layout.width(), names.join(" + "))
    }

    /// The size of the first protocol.
    pub fn sizes(&self) -> Sizes {
        let [train, gallery, probes] = roles(&self.protocols[0]).map(|(rows, _)| rows);
        let identities =
            |rows: &[usize]| rows.iter().map(|&row| self.labels.of_rows[row].identity).collect::<HashSet<_>>();
        Sizes {
            splits: self.protocols.len(),
            train: train.len(),
            gallery: gallery.len(),
            probes: probes.len(),
            gallery_identities: identities(gallery).len(),
            shared_identities: (&identities(gallery) | &identities(probes)).intersection(&identities(train)).count(),
        }
    }

    /// The number of pictures in which no face stood out.
    pub fn faceless(&self) -> usize {
        self.readings.iter().flat_map(|(_, reading)| &reading.0.faceless).collect::<HashSet<_>>().len()
    }

    fn resolution(&self, row: usize, role: Option<Side>) -> Resolution {
        let turned = |pose: f64| crosspose_core::wrap_degrees(pose).abs() > SAME_POSE;
        let is_turned = || self.input.pose(row, &self.training.poses).is_ok_and(|pose| pose.is_some_and(turned));
        match (role, self.lowered) {
            (Some(Side::Probe), Some(lowered)) => lowered,
            (Some(_), _) => Resolution::Full,
            (None, Some(lowered)) if is_turned() => lowered,
            (None, _) => self.training.features.resolution(self.input, row),
        }
    }

    fn reading(&self, row: usize, role: Option<Side>) -> &Reading<'a> {
        let resolution = self.resolution(row, role);
        let reading = self.readings.iter().find(|(own, _)| *own == resolution);
        &reading.expect("each row of a protocol is read for its role").1
    }

    /// A protocol's rows as they are in a role. No side means training.
    fn examples(&self, rows: &[usize], role: Option<Side>) -> Result<Examples<'a>> {
        let poses = &self.training.poses;
        let mut examples =
            Reading::examples(self.input, rows, self.layout.width(), poses, |row| self.reading(row, role))?;
        if role == Some(Side::Probe) && self.conditions.withhold_poses {
            examples.labels.iter_mut().for_each(|label| label.pose = None);
        }
        Ok(examples)
    }

    /// The features of a protocol's rows, as they are in a role. No side means training.
    pub fn features(&self, rows: &[usize], role: Option<Side>) -> Result<Vectors> {
        Ok(self.examples(rows, role)?.features.into_owned())
    }

    /// Trains and tests one method on every protocol. With `scores`, it writes them all to that folder. Decisions are
    /// counted unless the training does not calibrate.
    pub fn run(&self, method: Method, settings: &Settings, scores: Option<&Path>, job: &Job<'_>) -> Result<Run> {
        let training = Training { method, settings: settings.clone(), ..self.training.clone() };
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
                _ => self
                    .fit(&training, &protocol.train, &mut fit_times, job)
                    .map_err(|error| error.at(self.input.listing.whole()))?,
            };
            if method.pose_use().when_encoding {
                let probes = protocol.probes.iter().filter(|_| !self.conditions.withhold_poses);
                probes.chain(&protocol.gallery).try_for_each(|&row| self.input.pose(row, &training.poses).map(drop))?;
            }
            let gallery = self.examples(&protocol.gallery, Some(Side::Gallery))?;
            let probes = self.examples(&protocol.probes, Some(Side::Probe))?;

            let start = Instant::now();
            let comparison = Comparison::new(&model, &gallery, &probes, job.progress)?;
            let [gallery_labels, probe_labels] =
                [&protocol.gallery, &protocol.probes].map(|rows| self.labels.select(rows));
            let encoding = start.elapsed();
            let (trial, comparing) = comparison.assess(&gallery_labels, &probe_labels, job.progress)?;
            match_times.push(encoding + comparing);
            trials.push(trial);

            if training.calibrate {
                open_set.extend(open_set_trials(&model, &gallery, &probes, job.progress)?);
            }
            if let Some(folder) = scores {
                let name =
                    if self.protocols.len() == 1 { method.to_string() } else { format!("{method}-{}", split + 1) };
                scores::export(folder, &name, &self.input.listing, &self.labels, protocol, &|rows| {
                    comparison.distances(rows)
                })?;
            }
            fitted = Some((&protocol.train, model));
        }
        let mean_seconds = |times: &[Duration]| Some(times.iter().sum::<Duration>().as_secs_f64() / times.len() as f64);
        let summary = Summary {
            fit_seconds: mean_seconds(&fit_times),
            match_seconds: mean_seconds(&match_times),
            decisions: Decisions::of(&open_set),
            ..Summary::new(method.name(), &trials, &self.labels.poses)
        };
        Ok(Run { summary, trials })
    }

    /// Adds the time of the method's own fit, without calibration, to `times`.
    fn fit(&self, training: &Training, rows: &[usize], times: &mut Vec<Duration>, job: &Job<'_>) -> Result<Model> {
        let examples = self.examples(rows, None)?;
        let start = Instant::now();
        let model = training.fit(&self.layout, &examples, job.progress)?;
        times.push(start.elapsed());
        if training.calibrate {
            training.with_decisions(model, &self.layout, &examples, job.progress)
        } else {
            Ok(model)
        }
    }
}

fn roles(protocol: &Protocol) -> [(&Vec<usize>, Option<Side>); 3] {
    [(&protocol.train, None), (&protocol.gallery, Some(Side::Gallery)), (&protocol.probes, Some(Side::Probe))]
}

/// The rows that are `wanted` in some role of some protocol, in order.
fn rows_where(protocols: &[Protocol], wanted: impl Fn(usize, Option<Side>) -> bool) -> Vec<usize> {
    let all = protocols.iter().flat_map(roles).flat_map(|(rows, role)| rows.iter().map(move |&row| (row, role)));
    all.filter(|&(row, role)| wanted(row, role)).map(|(row, _)| row).collect::<BTreeSet<_>>().into_iter().collect()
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
