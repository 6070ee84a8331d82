//! Every probe's distance to every gallery sample, under one model.

use std::ops::Range;
use std::time::{Duration, Instant};

use crosspose_core::{CowRows, Matcher, Progress, Side, Vectors};
use crosspose_eval::{Assessment, Label, assess};

use crate::error::{Error, Result};
use crate::examples::Examples;
use crate::model::Model;

/// The distance of a sample whose face was not found. It ties with every other, and a tie counts against the probe.
const NOT_ACQUIRED: f32 = 1e30;

/// A gallery and probes, encoded.
pub(crate) struct Comparison<'a> {
    model: &'a Model,
    gallery: Encoded<'a>,
    probes: Encoded<'a>,
}

struct Encoded<'a> {
    templates: CowRows<'a>,
    /// The rows whose face was not found.
    missing: Vec<usize>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        model: &'a Model,
        gallery: &'a Examples<'_>,
        probes: &'a Examples<'_>,
        progress: Progress<'_>,
    ) -> Result<Self> {
        let encode = |side, examples: &'a Examples<'_>| {
            let poses = examples.poses(model.encoder.estimates_poses);
            let templates = model.encoder.templates(side, examples.features.rows(), &poses, progress)?;
            let missing = (0..poses.len()).filter(|&row| examples.labels[row].observation.is_missing).collect();
            Result::Ok(Encoded { templates, missing })
        };
        Ok(Self { model, gallery: encode(Side::Gallery, gallery)?, probes: encode(Side::Probe, probes)? })
    }

    /// A row for each of a range of the probes.
    pub fn distances(&self, probes: Range<usize>) -> Vectors {
        let asked = self.probes.templates.rows().slice(probes.clone());
        let mut distances =
            crosspose_search::distances(self.model.encoder.distance(), asked, self.gallery.templates.rows());
        for (index, probe) in probes.enumerate() {
            let row = distances.row_mut(index);
            self.gallery.missing.iter().for_each(|&enrolled| row[enrolled] = NOT_ACQUIRED);
            if self.probes.missing.binary_search(&probe).is_ok() {
                row.fill(NOT_ACQUIRED);
            }
        }
        distances
    }

    /// Scores the trial in which the samples have these labels, and times one pass over its distances.
    pub fn assess(
        &self,
        gallery: &[Label],
        probes: &[Label],
        progress: Progress<'_>,
    ) -> Result<(Assessment, Duration)> {
        let mut compared = 0;
        let mut time = Duration::ZERO;
        let trial = assess(gallery, probes, |rows| {
            progress.step("matching", rows.start, probes.len())?;
            let start = Instant::now();
            let distances = self.distances(rows.clone());
            // A large trial is compared twice, for the metrics' sake.
            if rows.end > compared {
                compared = rows.end;
                time += start.elapsed();
            }
            Ok::<_, Error>(distances.into_values())
        })?;
        Ok((trial, time))
    }
}
