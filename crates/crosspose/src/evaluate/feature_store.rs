//! The features of every sample that some protocols use, read once for each resolution that is needed.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use crosspose_core::{SAME_POSE, Side, wrap_degrees};
use crosspose_eval::Protocol;
use crosspose_features::Resolution;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::readings::Reading;
use crate::error::Result;
use crate::examples::Examples;
use crate::extraction::{Purpose, downscaled, read};
use crate::feature_layout::FeatureLayout;
use crate::input::Input;
use crate::job::Job;
use crate::method::Method;
use crate::model::Model;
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

/// The part that a sample plays in a protocol: a side of the comparison, or None for training.
type Role = Option<Side>;

/// Samples' features in each role that they play.
pub(super) struct FeatureStore<'a> {
    pub input: &'a Input<'a>,
    /// The training that the features were chosen for, with its defaults filled in.
    pub training: Training,
    conditions: Conditions,
    layout: FeatureLayout,
    /// The resolution that `conditions` leaves a probe.
    lowered: Option<Resolution>,
    readings: Vec<(Resolution, Reading<'a>)>,
}

impl<'a> FeatureStore<'a> {
    /// Reads the samples of `protocols`, of which there is at least one.
    pub fn read(
        input: &'a Input,
        protocols: &[Protocol],
        training: &Training,
        conditions: Conditions,
        job: &Job<'_>,
    ) -> Result<Self> {
        let lowered = conditions.downscale.map(downscaled).transpose()?;
        input.require_images(&used_rows(protocols), job)?;
        let features = training.features.or_default_for(training.method, input);
        let first = &protocols[0];
        let (layout, extractor) =
            features.open(input, if first.train.is_empty() { &first.gallery } else { &first.train }, job)?;
        let training = Training { features, ..training.clone() };
        let mut store = Self { input, training, conditions, lowered, layout, readings: Vec::new() };
        for resolution in lowered.into_iter().chain([Resolution::Full, Resolution::Soft]) {
            let rows = rows_where(protocols, |row, role| store.resolution(row, role) == resolution);
            if !rows.is_empty() {
                let batch = read(input, &rows, extractor.as_deref(), Purpose::Study, &|_| resolution, job)?;
                store.readings.push((resolution, Reading(batch)));
            }
        }
        Ok(store)
    }

    /// The protocol without the samples that were skipped as broken, and without training pictures that have no face.
    pub fn usable(&self, protocol: &Protocol) -> Protocol {
        let is_usable = |row, role: Role| {
            let reading = self.reading(row, role);
            if role.is_some() { reading.has(row) } else { reading.has_subject(row) }
        };
        let keep = |(rows, role): (&[usize], Role)| rows.iter().copied().filter(|&row| is_usable(row, role)).collect();
        let [train, gallery, probes] = roles(protocol).map(keep);
        Protocol { train, gallery, probes }
    }

    /// Whether both a gallery sample and a probe were read, each with its subject found.
    pub fn has_subjects(&self, enrolled: usize, probe: usize) -> bool {
        let has_subject = |row, side| self.reading(row, Some(side)).has_subject(row);
        has_subject(enrolled, Side::Gallery) && has_subject(probe, Side::Probe)
    }

    /// What a reader should know of the conditions and the features.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(factor) = self.conditions.downscale {
            notes.push(format!("Probes and non-frontal training images are at 1/{factor} of their resolution."));
        }
        if self.conditions.withhold_poses {
            notes.push("The probes' poses were withheld.".into());
        }
        let names: Vec<&str> = self.layout.blocks.iter().map(|block| block.name.as_str()).collect();
        let is_softened = self.training.features.soften == Some(true);
        let softening = if is_softened { "; a third of the training images are softened" } else { "" };
        notes.push(format!("Each sample is {} values of {}{softening}.", self.layout.width(), names.join(" + ")));
        notes
    }

    /// The number of pictures in which no face stood out.
    pub fn faceless(&self) -> usize {
        self.readings.iter().flat_map(|(_, reading)| &reading.0.faceless).collect::<HashSet<_>>().len()
    }

    /// A protocol's rows as they are in a role.
    pub fn examples(&self, rows: &[usize], role: Role) -> Result<Examples<'a>> {
        let poses = &self.training.poses;
        let mut examples =
            Reading::examples(self.input, rows, self.layout.width(), poses, |row| self.reading(row, role))?;
        if role == Some(Side::Probe) && self.conditions.withhold_poses {
            examples.labels.iter_mut().for_each(|label| label.pose = None);
        }
        Ok(examples)
    }

    /// A protocol's gallery and probes. A pose that `method` would read must be an angle.
    pub fn test_examples(&self, protocol: &Protocol, method: Method) -> Result<[Examples<'a>; 2]> {
        if method.pose_use().when_encoding {
            let probes = protocol.probes.iter().filter(|_| !self.conditions.withhold_poses);
            for &row in probes.chain(&protocol.gallery) {
                self.input.pose(row, &self.training.poses)?;
            }
        }
        Ok([
            self.examples(&protocol.gallery, Some(Side::Gallery))?,
            self.examples(&protocol.probes, Some(Side::Probe))?,
        ])
    }

    /// A model that is trained on `rows`, and the time of the method's own fit, without any calibration.
    pub fn fit(&self, training: &Training, rows: &[usize], job: &Job<'_>) -> Result<(Model, Duration)> {
        let fit = || {
            let examples = self.examples(rows, None)?;
            let start = Instant::now();
            let mut model = training.fit(&self.layout, &examples, job.progress)?;
            let time = start.elapsed();
            if training.calibrate {
                model = training.with_decisions(model, &self.layout, &examples, job.progress)?;
            }
            Result::Ok((model, time))
        };
        fit().map_err(|error| error.at(self.input.listing.whole()))
    }

    fn resolution(&self, row: usize, role: Role) -> Resolution {
        let pose = || self.input.pose(row, &self.training.poses).ok().flatten();
        let is_turned = || pose().is_some_and(|pose| wrap_degrees(pose).abs() > SAME_POSE);
        match (role, self.lowered) {
            (Some(Side::Probe), Some(lowered)) => lowered,
            (Some(_), _) => Resolution::Full,
            (None, Some(lowered)) if is_turned() => lowered,
            (None, _) => self.training.features.resolution(self.input, row),
        }
    }

    fn reading(&self, row: usize, role: Role) -> &Reading<'a> {
        let resolution = self.resolution(row, role);
        let reading = self.readings.iter().find(|(own, _)| *own == resolution);
        &reading.expect("each row of a protocol is read for its role").1
    }
}

fn roles(protocol: &Protocol) -> [(&[usize], Role); 3] {
    [(&protocol.train, None), (&protocol.gallery, Some(Side::Gallery)), (&protocol.probes, Some(Side::Probe))]
}

/// The rows that are `wanted` in some role of some protocol, in order.
fn rows_where(protocols: &[Protocol], wanted: impl Fn(usize, Role) -> bool) -> Vec<usize> {
    let mut found = BTreeSet::new();
    for (rows, role) in protocols.iter().flat_map(roles) {
        found.extend(rows.iter().copied().filter(|&row| wanted(row, role)));
    }
    found.into_iter().collect()
}

/// The rows that play any part in any protocol, in order.
pub(super) fn used_rows(protocols: &[Protocol]) -> Vec<usize> {
    rows_where(protocols, |_, _| true)
}

/// The mean of some times, in seconds.
pub(super) fn mean_seconds(times: &[Duration]) -> f64 {
    times.iter().sum::<Duration>().as_secs_f64() / times.len() as f64
}
