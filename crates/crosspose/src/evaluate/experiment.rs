//! Protocols with their features read, on which any number of methods can be run.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::time::Instant;

use crosspose_core::{SAME_POSE, Side, Vectors};
use crosspose_eval::{Assessment, Protocol, Summary, assess};
use crosspose_features::Recipe;

use super::labels::Labels;
use super::{Sizes, leaks, scores};
use crate::error::{Error, Result};
use crate::extraction::Treatment;
use crate::feature_choice::FeatureChoice;
use crate::feature_space::FeatureReader;
use crate::input::{Batch, Input};
use crate::job::Job;
use crate::method::Method;
use crate::settings::Settings;
use crate::training::Training;

/// What makes a test harder.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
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
    reader: FeatureReader,
    /// What `conditions` does to a probe.
    lowered: Option<Treatment>,
    batches: Vec<(Treatment, Batch<'a>)>,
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
        let lowered = conditions.downscale.map(Treatment::degrade).transpose()?;
        let labels = Labels::new(input, &training.poses)?;
        require_mates(input, &labels, &protocols)?;
        let used = rows_where(&protocols, |_, _| true);
        input.check(&used, job)?;
        let FeatureChoice { names, options, .. } = &training.features;
        let by_landmarks =
            input.ready().is_some() || Recipe::wants_landmarks(names.as_deref().unwrap_or_default(), options);
        leaks::check(&input.listing, &protocols, &used, by_landmarks)?;

        let training =
            Training { features: training.features.or_default_for(training.method, input), ..training.clone() };
        let shapes = if protocols[0].train.is_empty() { &protocols[0].gallery } else { &protocols[0].train };
        let (reader, batches) = (training.features.open(input, shapes, job)?, Vec::new());
        let mut experiment =
            Self { input, protocols: Vec::new(), training, conditions, lowered, labels, reader, batches };
        for treatment in lowered.into_iter().chain([Treatment::None, Treatment::Soften]) {
            let rows = rows_where(&protocols, |row, role| experiment.treatment(row, role) == treatment);
            if !rows.is_empty() {
                experiment.batches.push((treatment, experiment.reader.read(input, &rows, &|_| treatment, job)?));
            }
        }
        let readable = |protocol: &Protocol| {
            let keep = |(rows, role): (&Vec<usize>, _)| {
                rows.iter().copied().filter(|&row| experiment.find(row, role).is_some()).collect()
            };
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
        let names: Vec<String> = self.reader.layout().into_iter().map(|block| block.name).collect();
        let softened = if self.training.features.soften == Some(true) {
            "; a third of the training images are softened"
        } else {
            ""
        };
        format!("{} values of {}{softened}", self.width(), names.join(" + "))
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

    fn width(&self) -> usize {
        self.batches[0].1.features.rows().width()
    }

    fn treatment(&self, row: usize, role: Option<Side>) -> Treatment {
        let turned = |pose: f64| crosspose_core::wrap_degrees(pose).abs() > SAME_POSE;
        match (role, self.lowered) {
            (Some(Side::Probe), Some(lowered)) => lowered,
            (Some(_), _) => Treatment::None,
            (None, Some(lowered))
                if self.input.pose(row, &self.training.poses).is_ok_and(|pose| pose.is_some_and(turned)) =>
            {
                lowered
            }
            (None, _) => self.training.features.treatment(self.input, row),
        }
    }

    fn find(&self, row: usize, role: Option<Side>) -> Option<&[f32]> {
        let (_, batch) = self.batches.iter().find(|(treatment, _)| *treatment == self.treatment(row, role))?;
        batch.rows.binary_search(&row).ok().map(|index| batch.features.rows().row(index))
    }

    /// The features of a protocol's rows, as they are in a role; no side means training.
    pub fn features(&self, rows: &[usize], role: Option<Side>) -> Vectors {
        let values: Vec<&[f32]> = rows.iter().filter_map(|&row| self.find(row, role)).collect();
        Vectors::new(values.concat(), self.width())
    }

    /// Trains and tests one method on every protocol. With `scores`, it writes them all to that folder.
    pub fn run(&self, method: Method, settings: &Settings, scores: Option<&Path>, job: &Job<'_>) -> Result<Run> {
        let training = Training { settings: settings.clone(), ..self.training.clone() };
        let (mut trials, mut fitted, mut fits, mut fitting, mut matching) = (Vec::new(), None, 0.0, 0.0, 0.0);
        for (split, Protocol { train, gallery, probes }) in self.protocols.iter().enumerate() {
            job.progress.step(method.name(), split, self.protocols.len())?;
            // Protocols in a row that differ only in their gallery or probes share a model.
            let model = match fitted.take() {
                Some((rows, model)) if rows == train => model,
                _ => {
                    let (features, start) = (self.features(train, None).into(), Instant::now());
                    let model = training.fit(method, self.input, &self.reader, train, features, job)?;
                    (fits, fitting) = (fits + 1.0, fitting + start.elapsed().as_secs_f64());
                    model
                }
            };

            let start = Instant::now();
            let encode = |rows: &[usize], side| {
                let withheld = side == Side::Probe && self.conditions.withhold_poses;
                let poses = if withheld { None } else { model.poses_of(self.input, rows)? };
                model.encode(side, self.features(rows, Some(side)).into(), poses.as_deref(), job.progress)
            };
            let (enrolled, asked) = (encode(gallery, Side::Gallery)?, encode(probes, Side::Probe)?);
            let distances = |rows| {
                crosspose_search::distances(model.matcher().distance(), asked.rows().slice(rows), enrolled.rows())
            };
            matching += start.elapsed().as_secs_f64();
            let mut compared = 0;
            trials.push(assess(&self.labels.select(gallery), &self.labels.select(probes), |rows| {
                job.progress.step("matching", rows.start, probes.len())?;
                let (start, block) = (Instant::now(), distances(rows.clone()));
                // The metrics' second pass over a large trial is not the method's time.
                if rows.end > compared {
                    (compared, matching) = (rows.end, matching + start.elapsed().as_secs_f64());
                }
                Ok::<_, Error>(block.into_values())
            })?);
            trials[split].threshold = model.decision().threshold(gallery.len());
            if let Some(folder) = scores {
                let name =
                    if self.protocols.len() == 1 { method.to_string() } else { format!("{method}-{}", split + 1) };
                scores::export(folder, &name, &self.input.listing, &self.labels, &self.protocols[split], &distances)?;
            }
            fitted = Some((train, model));
        }
        let (fit_seconds, match_seconds) = (Some(fitting / fits), Some(matching / trials.len() as f64));
        let summary = Summary::new(method.name(), &trials, &self.labels.poses);

        Ok(Run { summary: Summary { fit_seconds, match_seconds, ..summary }, trials })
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
