//! The fitted model: which maps a sample takes, and which score compares two samples.

use crosspose_core::{Error, LinearMap, Matcher, PoseRouter, Result, Rows, Samples, Side, Templates, Vectors};
use crosspose_linalg::Mat;
use crosspose_search::Distance;
use serde::{Deserialize, Serialize};

use crate::pairwise::PairwiseScorer;
use crate::params::Aam;
use crate::recognition::{PoseModel, ScoreSettings, Scorer, map_training_images};
use crate::training_pose::TrainingPose;

/// How a sample finds its map.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Routing {
    /// Any sample takes the map of its own pose region.
    ByPose(PoseRouter),
    /// The regions of the probe and of the gallery row together pick a pair of maps.
    ByPair(PoseRouter),
    /// Probes take the first map and the gallery the second, after this reduction.
    OnePair(LinearMap),
    /// Probes take the first map and the gallery the second, each after its own reduction.
    TwoSides { probe: LinearMap, gallery: LinearMap },
}

/// A fitted AAM. It holds the reduced features of every training sample.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AamModel {
    routing: Routing,
    /// The maps. A pairwise model has two for each pair of poses in turn.
    poses: Vec<PoseModel>,
    /// Each training identity's mapped images. A pairwise model has them all for each pair of poses in turn.
    references: Vec<Vectors>,
    alpha: f32,
    manifold: f32,
    unit_length: bool,
}

impl AamModel {
    /// A model with no maps yet.
    pub(crate) fn new(params: &Aam, routing: Routing) -> Self {
        Self {
            routing,
            poses: Vec::new(),
            references: Vec::new(),
            alpha: params.score_alpha as f32,
            manifold: params.manifold_weight() as f32,
            unit_length: params.unit_length,
        }
    }

    /// Adds a map for each of `poses`, all into one space.
    pub(crate) fn add_maps(&mut self, poses: &[&TrainingPose], maps: &[Mat<f64>]) -> Result<()> {
        let (poses, references) = map_training_images(poses, maps, self.settings())?;
        self.poses.extend(poses);
        self.references.extend(references);
        Ok(())
    }

    /// The mapped vectors that gallery templates start with. A pairwise model has no one space for them, and fails.
    pub fn mapped(&self, gallery: Rows<'_>) -> Result<Vectors> {
        if let Routing::ByPair(_) = self.routing {
            return Err(Error::NoCommonSpace);
        }
        Ok(self.all_mapped(gallery))
    }

    /// The mapped vectors in gallery templates. A pairwise model has one for each pose of a probe, and they are joined.
    pub fn all_mapped(&self, gallery: Rows<'_>) -> Vectors {
        let ranges = match self.routing {
            Routing::ByPair(_) => self.pairwise_scorer().mapped_ranges(),
            _ => std::iter::once(0..self.scorer().dimension()).collect(),
        };
        let values = gallery.iter().flat_map(|row| ranges.iter().flat_map(|range| &row[range.clone()]));
        Vectors::new(values.copied().collect(), ranges.iter().map(ExactSizeIterator::len).sum())
    }

    fn settings(&self) -> ScoreSettings {
        ScoreSettings { alpha: self.alpha, manifold: self.manifold, unit_length: self.unit_length }
    }

    /// The score of a model that is not pairwise.
    fn scorer(&self) -> Scorer<'_> {
        Scorer { poses: &self.poses, references: &self.references, settings: self.settings() }
    }

    /// The scores of a pairwise model.
    fn pairwise_scorer(&self) -> PairwiseScorer<'_> {
        let pairs = self.poses.chunks(2);
        let references = self.references.chunks(self.references.len() / pairs.len());
        let scorer = |(poses, references)| Scorer { poses, references, settings: self.settings() };
        PairwiseScorer::new(pairs.zip(references).map(scorer).collect())
    }
}

impl Matcher for AamModel {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        let width = self.template_width(side);
        let reduction = match (&self.routing, side) {
            (Routing::ByPose(router), _) => {
                return Ok(router.route(samples)?.encode(width, |pose, rows| self.scorer().encode(pose, side, rows)));
            }
            (Routing::ByPair(router), _) => {
                let scorer = self.pairwise_scorer();
                return Ok(router.route(samples)?.encode(width, |pose, rows| scorer.encode(pose, side, rows)));
            }
            (Routing::OnePair(shared), _) => shared,
            (Routing::TwoSides { probe, .. }, Side::Probe) => probe,
            (Routing::TwoSides { gallery, .. }, Side::Gallery) => gallery,
        };
        let reduced = reduction.apply(samples.features(reduction.input_width())?);
        Ok(self.scorer().encode_side(side, reduced.rows()))
    }

    fn template_width(&self, side: Side) -> usize {
        match self.routing {
            Routing::ByPair(_) => self.pairwise_scorer().template_width(side),
            _ => self.scorer().template_width(side),
        }
    }

    fn distance(&self) -> &dyn Distance {
        self
    }
}

impl Distance for AamModel {
    fn fill(&self, probes: Rows<'_>, gallery: Rows<'_>, out: &mut [f32]) {
        match self.routing {
            Routing::ByPair(_) => self.pairwise_scorer().fill(probes, gallery, out),
            _ => self.scorer().fill(probes, gallery, out),
        }
    }
}
