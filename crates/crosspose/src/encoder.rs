//! From features to templates: all that decides a template, and nothing else.

use crosspose_core::{CowRows, Matcher, Progress, Rows, Samples, Side, Templates, Vectors, check_values};
use crosspose_dataset::PoseNames;
use crosspose_decision::Score;
use crosspose_features::{Part, Recipe};
use crosspose_search::{Distance, Euclidean};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Error, Result};
use crate::feature_space::FeatureSpace;
use crate::learned::{Learned, leading_values};

/// Feature values that are encoded between two reports of progress.
const VALUES_PER_STEP: usize = 1 << 22;

/// Features, an optional learned layer, and a metric.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Encoder {
    pub features: FeatureSpace,
    pub poses: PoseNames,
    /// Whether it trained on the detector's estimates of pose, and so takes them for a sample that has no pose.
    pub estimates_poses: bool,
    pub layer: Option<Learned>,
    pub metric: Metric,
}

/// How the values that leave the layer are compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Metric {
    /// By the layer's own distance, or with no layer by the squared Euclidean one.
    Distance,
    /// By the angle between this many leading values. Templates have unit length, so their distance is `2 - 2 cos`.
    Cosine(usize),
}

impl Encoder {
    /// Stands for all that decides a template. The paths of networks are not in it.
    pub fn fingerprint(&self) -> u64 {
        let recipe = self.features.recipe().map(Recipe::fingerprint_bytes);
        let parts = (recipe, &self.features.groups, &self.poses, self.estimates_poses, &self.layer, self.metric);
        let mut hasher = Xxh3::new();
        rmp_serde::encode::write(&mut hasher, &parts).expect("an encoder is plain data");
        hasher.digest()
    }

    /// Whether a template is its sample's features, unchanged.
    pub fn keeps_features(&self) -> bool {
        self.layer.is_none() && self.metric == Metric::Distance && !self.features.is_weighted()
    }

    /// Encodes features that were checked as they were read. `poses` is empty, or has an entry for each row.
    pub fn templates<'a>(
        &self,
        side: Side,
        features: Rows<'a>,
        poses: &[Option<f64>],
        progress: Progress<'_>,
    ) -> Result<CowRows<'a>> {
        if self.keeps_features() {
            return Ok(features.into());
        }
        let width = self.template_width(side);
        let mut templates = Vec::with_capacity(features.len() * width);
        for first in (0..features.len()).step_by(self.rows_per_step()) {
            progress.step("encoding", first, features.len())?;
            let rows = features.slice(first..first + self.rows_per_step());
            let mut samples = Samples::new(rows);
            if !poses.is_empty() {
                samples = samples.with_poses(&poses[first..][..rows.len()])?;
            }
            let encoded = self.encode(side, samples)?;
            check_values(encoded.rows()).map_err(|_| Error::TooFar)?;
            templates.extend_from_slice(encoded.rows().values());
        }
        Ok(Vectors::new(templates, width).into())
    }

    /// The number of samples that are worth encoding at once.
    pub fn rows_per_step(&self) -> usize {
        (VALUES_PER_STEP / self.features.width()).max(1).next_multiple_of(256)
    }

    /// Whether it ranks by its plain distance: a symmetric one, under which a copy is at 0.
    pub fn ranks_by_plain_distance(&self) -> bool {
        self.layer.as_ref().is_none_or(Learned::ranks_by_plain_distance)
    }

    /// The part of gallery templates that [`Self::plain_distance`] compares.
    pub fn plain<'a>(&self, templates: Rows<'a>) -> CowRows<'a> {
        self.layer.as_ref().map_or(templates.into(), |layer| layer.plain(templates))
    }

    /// The distance that decisions are made on.
    pub fn plain_distance(&self) -> &dyn Distance {
        if self.ranks_by_plain_distance() { self.distance() } else { &Euclidean }
    }

    /// The score that decisions are made on.
    pub fn score(&self) -> Score {
        let starts_with_face =
            self.features.recipe().is_some_and(|recipe| matches!(recipe.parts[0], Part::Face { .. }));
        let is_face_alone =
            self.layer.is_none() && self.template_width(Side::Gallery) == self.features.groups[0].length;
        if starts_with_face && is_face_alone { Score::FaceCosine } else { Score::Ratio }
    }
}

impl Matcher for Encoder {
    fn encode(&self, side: Side, samples: Samples<'_>) -> crosspose_core::Result<Templates> {
        let weighted = self.features.weighted(samples.features(self.features.width())?);
        let mapped = match &self.layer {
            Some(layer) => layer.encode(side, samples.with_features(weighted.rows()))?.into(),
            None => weighted,
        };
        Ok(match self.metric {
            Metric::Distance => mapped.into_owned(),
            Metric::Cosine(width) => directions(leading_values(mapped.rows(), width).into_owned()),
        })
    }

    fn template_width(&self, side: Side) -> usize {
        match (self.metric, &self.layer) {
            (Metric::Cosine(width), _) => width,
            (Metric::Distance, Some(layer)) => layer.template_width(side),
            (Metric::Distance, None) => self.features.width(),
        }
    }

    fn distance(&self) -> &dyn Distance {
        self.layer.as_ref().map_or(&Euclidean, Learned::distance)
    }
}

/// Each row at unit length. A row of zeros would be as near to every other as a good match is, so it is given a direction.
fn directions(mut rows: Vectors) -> Vectors {
    let width = rows.width();
    for row in rows.values_mut().chunks_exact_mut(width).filter(|row| row.iter().all(|&value| value == 0.0)) {
        row.fill(-1.0);
    }
    rows.scale_to_unit_length();
    rows
}
