//! Section 3: the score of eq. 7.
//!
//! Let u and v be the mapped probe and gallery row, u' the probe's associate, v' the gallery row's associate in the
//! probe's alike identity, o = u - u', and m the manifold weight. Then
//!
//! ```text
//! m |o - (v - v')|² + α |u - v|²  =  -2 (m o + α u)·v  +  (m |o|² + α |u|² + 2 m o·v')  +  (m |v - v'|² + α |v|²)
//! ```
//!
//! The first term is one matrix product. The second is tabled in the probe's template, for each image of its alike
//! identity. The third is tabled at enrolment, for each identity that a probe might be alike.

use crosspose_core::{LinearMap, Matcher, PoseRouter, Result, Rows, Samples, Side, Templates, Vectors};
use crosspose_linalg::Mat;
use crosspose_search::{Distance, dot_products, squared_distance, squared_norm};
use serde::{Deserialize, Serialize};

use crate::association::AuxiliarySet;
use crate::params::Aam;
use crate::training_pose::TrainingPose;

/// How a sample finds its pose's map.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Routing {
    /// Any sample takes the map of its own pose region.
    ByPose(PoseRouter),
    /// Probes take the first map and the gallery the second, after this reduction.
    OnePair(LinearMap),
    /// Probes take the first map and the gallery the second, each after its own reduction.
    TwoSides { probe: LinearMap, gallery: LinearMap },
}

/// One pose's learned map and its training images.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct PoseModel {
    map: LinearMap,
    auxiliary: AuxiliarySet,
    /// Each auxiliary image's place among its identity's references.
    slots: Vec<usize>,
}

/// A fitted AAM. It holds the reduced features of every training sample.
///
/// A probe's template is `[m o + α u, alike identity, a term for each slot]`, and a gallery row's is
/// `[v, a slot and a term for each training identity]`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AamModel {
    routing: Routing,
    poses: Vec<PoseModel>,
    /// For each training identity, its mapped images in every pose, and last their mean, which stands in for a pose
    /// that it was not seen in.
    references: Vec<Vectors>,
    /// The weight α of the compactness term.
    alpha: f32,
    /// The weight m of the manifold term.
    manifold: f32,
    unit_length: bool,
}

impl AamModel {
    pub(crate) fn new(params: &Aam, routing: Routing, poses: &[&TrainingPose], maps: &[Mat<f64>]) -> Result<Self> {
        let mut model = Self {
            routing,
            poses: Vec::new(),
            references: Vec::new(),
            alpha: params.score_alpha as f32,
            manifold: params.manifold_weight() as f32,
            unit_length: params.unit_length,
        };
        for (pose, map) in poses.iter().zip(maps) {
            let map = LinearMap::new(&pose.view.mean, map.as_ref())?;
            let auxiliary = pose.auxiliary.clone();
            let mapped = model.apply(&map, auxiliary.images.rows());
            model.references.resize(auxiliary.identity_count(), Vectors::zeros(0, mapped.width()));
            let mut slots = Vec::new();
            for (identity, references) in model.references.iter_mut().enumerate() {
                let images = auxiliary.images_of(identity);
                slots.extend(references.len()..references.len() + images.len());
                references.extend(mapped.rows().slice(images));
            }
            model.poses.push(PoseModel { map, auxiliary, slots });
        }
        for references in &mut model.references {
            let (rows, count) = (references.rows(), references.len().max(1) as f32);
            let mean: Vec<f32> =
                (0..rows.width()).map(|j| rows.iter().map(|row| row[j]).sum::<f32>() / count).collect();
            references.extend(Rows::new(&mean, mean.len()));
        }
        Ok(model)
    }

    fn apply(&self, map: &LinearMap, rows: Rows<'_>) -> Vectors {
        let mut mapped = map.apply(rows);
        if self.unit_length {
            mapped.scale_to_unit_length();
        }
        mapped
    }

    fn dimension(&self) -> usize {
        self.poses[0].map.output_width()
    }

    /// The mapped vectors that gallery templates start with.
    pub fn mapped(&self, gallery: Rows<'_>) -> Vectors {
        Vectors::new(gallery.iter().flat_map(|row| &row[..self.dimension()]).copied().collect(), self.dimension())
    }

    fn encode_in(&self, pose: &PoseModel, side: Side, rows: Rows<'_>) -> Templates {
        let (mapped, width) = (self.apply(&pose.map, rows), self.template_width(side));
        let templates = pose.auxiliary.map_distances(rows, |row, distances| {
            let mut template = match side {
                Side::Probe => self.probe_template(pose, mapped.row(row), distances),
                Side::Gallery => self.gallery_template(pose, mapped.row(row), distances),
            };
            template.resize(width, 0.0);
            template
        });
        Templates::new(templates.concat(), width)
    }

    fn probe_template(&self, pose: &PoseModel, u: &[f32], distances: &[f32]) -> Vec<f32> {
        let alike = pose.auxiliary.associate(distances, None).expect("a pose has images");
        let references = &self.references[alike.identity];
        let o: Vec<f32> =
            u.iter().zip(references.row(pose.slots[alike.image])).map(|(u, associate)| u - associate).collect();
        let weighted = o.iter().zip(u).map(|(o, u)| self.manifold * o + self.alpha * u);
        // |o|² + 2 o·v' = |o + v'|² - |v'|².
        let negated: Vec<f32> = o.iter().map(|o| -o).collect();
        let own = self.alpha * squared_norm(u);
        let term =
            |associate: &[f32]| self.manifold * (squared_distance(&negated, associate) - squared_norm(associate)) + own;
        weighted.chain([alike.identity as f32]).chain(references.rows().iter().map(term)).collect()
    }

    fn gallery_template(&self, pose: &PoseModel, v: &[f32], distances: &[f32]) -> Vec<f32> {
        let own = self.alpha * squared_norm(v);
        let entry = |(identity, references): (usize, &Vectors)| {
            let associate = pose.auxiliary.nearest_of(identity, distances);
            let slot = associate.map_or(references.len() - 1, |image| pose.slots[image]);
            [slot as f32, self.manifold * squared_distance(v, references.row(slot)) + own]
        };
        v.iter().copied().chain(self.references.iter().enumerate().flat_map(entry)).collect()
    }
}

impl Matcher for AamModel {
    fn encode(&self, side: Side, samples: Samples<'_>) -> Result<Templates> {
        let reduction = match (&self.routing, side) {
            (Routing::ByPose(router), _) => {
                let encode = |region: usize, rows: Rows<'_>| self.encode_in(&self.poses[region], side, rows);
                return Ok(router.route(samples)?.encode(self.template_width(side), encode));
            }
            (Routing::OnePair(shared), _) => shared,
            (Routing::TwoSides { probe, .. }, Side::Probe) => probe,
            (Routing::TwoSides { gallery, .. }, Side::Gallery) => gallery,
        };
        let reduced = reduction.apply(samples.features(reduction.input_width())?);
        Ok(self.encode_in(&self.poses[usize::from(side == Side::Gallery)], side, reduced.rows()))
    }

    fn template_width(&self, side: Side) -> usize {
        match side {
            Side::Probe => self.dimension() + 1 + self.references.iter().map(Vectors::len).max().unwrap_or(0),
            Side::Gallery => self.dimension() + 2 * self.references.len(),
        }
    }

    fn distance(&self) -> &dyn Distance {
        self
    }
}

impl Distance for AamModel {
    fn fill(&self, probes: Rows<'_>, gallery: Rows<'_>, out: &mut [f32]) {
        let dimension = self.dimension();
        dot_products(probes.matrix().subcols(0, dimension), gallery.matrix().subcols(0, dimension), out);
        for (probe, out) in probes.iter().zip(out.chunks_exact_mut(gallery.len())) {
            let (entry, probe_terms) = (dimension + 2 * probe[dimension] as usize, &probe[dimension + 1..]);
            for (row, score) in gallery.iter().zip(out) {
                *score = (probe_terms[row[entry] as usize] + row[entry + 1] - 2.0 * *score).max(0.0);
            }
        }
    }
}
