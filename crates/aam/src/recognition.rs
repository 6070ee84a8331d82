//! Section 3: the score of eq. 7.
//!
//! Let u and v be the mapped probe and gallery row, I(u) the probe's associate, I(v) the gallery row's associate in the
//! probe's alike identity, o = u - I(u) the probe's offset, and m the manifold weight. Then
//!
//! ```text
//! m |o - (v - I(v))|² + α |u - v|²
//!     =  -2 (m o + α u)·v  +  (m |o|² + α |u|² + 2 m o·I(v))  +  (m |v - I(v)|² + α |v|²)
//! ```
//!
//! The first term is one matrix product. The second is tabled in the probe's template, for each reference (a mapped
//! training image) of its alike identity. The third is tabled at enrolment, for each identity that a probe might be
//! alike.
//!
//! So a probe's template is `[m o + α u, alike identity, the second term for each of its references]`, and a gallery
//! row's is `[v, for each training identity the slot of I(v) among its references and the third term]`.

use crosspose_core::{LinearMap, Result, Rows, Side, Templates, Vectors};
use crosspose_linalg::Mat;
use crosspose_search::{dot_products, squared_distance, squared_norm};
use serde::{Deserialize, Serialize};

use crate::association::AuxiliarySet;
use crate::training_pose::TrainingPose;

/// The constants of eq. 7.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ScoreSettings {
    /// The weight α of the compactness term.
    pub alpha: f32,
    /// The weight m of the manifold term.
    pub manifold: f32,
    /// Whether mapped vectors are scaled to length 1.
    pub unit_length: bool,
}

/// One pose's learned map and its training images.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PoseModel {
    map: LinearMap,
    auxiliary: AuxiliarySet,
    /// Each auxiliary image's index among its identity's references.
    slots: Vec<usize>,
}

impl PoseModel {
    /// Maps reduced samples of this pose.
    fn apply(&self, rows: Rows<'_>, settings: ScoreSettings) -> Vectors {
        let mut mapped = self.map.apply(rows);
        if settings.unit_length {
            mapped.scale_to_unit_length();
        }
        mapped
    }
}

/// Returns each pose's model, and each training identity's references. Those are its mapped images in every pose, and
/// last their mean, which stands in for a pose that it was not seen in.
pub(crate) fn map_training_images(
    poses: &[&TrainingPose],
    maps: &[Mat<f64>],
    settings: ScoreSettings,
) -> Result<(Vec<PoseModel>, Vec<Vectors>)> {
    let mut models = Vec::new();
    let mut references = Vec::new();
    for (pose, map) in poses.iter().zip(maps) {
        let map = LinearMap::new(&pose.view.mean, map.as_ref())?;
        let mut model = PoseModel { map, auxiliary: pose.auxiliary.clone(), slots: Vec::new() };
        let mapped = model.apply(pose.auxiliary.images.rows(), settings);
        references.resize(pose.auxiliary.identity_count(), Vectors::zeros(0, mapped.width()));
        for (identity, own) in references.iter_mut().enumerate() {
            let images = pose.auxiliary.images_of(identity);
            model.slots.extend(own.len()..own.len() + images.len());
            own.extend(mapped.rows().slice(images));
        }
        models.push(model);
    }
    for own in &mut references {
        let count = own.len().max(1) as f32;
        let column_mean = |j: usize| own.rows().iter().map(|row| row[j]).sum::<f32>() / count;
        let mean: Vec<f32> = (0..own.width()).map(column_mean).collect();
        own.extend(Rows::new(&mean, mean.len()));
    }
    Ok((models, references))
}

/// Eq. 7, for poses whose maps lead to one space.
pub(crate) struct Scorer<'a> {
    pub poses: &'a [PoseModel],
    /// Each training identity's references in that space.
    pub references: &'a [Vectors],
    pub settings: ScoreSettings,
}

impl Scorer<'_> {
    /// The number of values in a mapped vector, which is the paper's d'.
    pub fn dimension(&self) -> usize {
        self.poses[0].map.output_width()
    }

    /// The number of values in a template.
    pub fn template_width(&self, side: Side) -> usize {
        match side {
            Side::Probe => self.dimension() + 1 + self.references.iter().map(Vectors::len).max().unwrap_or(0),
            Side::Gallery => self.dimension() + 2 * self.references.len(),
        }
    }

    /// Encodes reduced samples that are all in one pose.
    pub fn encode(&self, pose: usize, side: Side, rows: Rows<'_>) -> Templates {
        let pose = &self.poses[pose];
        let mapped = pose.apply(rows, self.settings);
        let width = self.template_width(side);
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

    /// Encodes reduced samples for a single pair of poses, of which the first is the probes'.
    pub fn encode_side(&self, side: Side, rows: Rows<'_>) -> Templates {
        self.encode(usize::from(side == Side::Gallery), side, rows)
    }

    /// `distances` are the probe's squared distances to the pose's auxiliary images.
    fn probe_template(&self, pose: &PoseModel, u: &[f32], distances: &[f32]) -> Vec<f32> {
        let ScoreSettings { alpha, manifold, .. } = self.settings;
        let associate = pose.auxiliary.associate(distances, None).expect("a pose has images");
        let references = &self.references[associate.identity];
        let mapped_associate = references.row(pose.slots[associate.image]);
        let offset: Vec<f32> = u.iter().zip(mapped_associate).map(|(u, associate)| u - associate).collect();

        let mut template: Vec<f32> = offset.iter().zip(u).map(|(o, u)| manifold * o + alpha * u).collect();
        template.push(associate.identity as f32);
        let compactness = alpha * squared_norm(u);
        let negated_offset: Vec<f32> = offset.iter().map(|o| -o).collect();
        for reference in references.rows().iter() {
            // |o|² + 2 o·I(v) = |o + I(v)|² - |I(v)|².
            let manifold_term = squared_distance(&negated_offset, reference) - squared_norm(reference);
            template.push(manifold * manifold_term + compactness);
        }
        template
    }

    /// `distances` are the gallery row's squared distances to the pose's auxiliary images.
    fn gallery_template(&self, pose: &PoseModel, v: &[f32], distances: &[f32]) -> Vec<f32> {
        let compactness = self.settings.alpha * squared_norm(v);
        let mut template = v.to_vec();
        for (identity, references) in self.references.iter().enumerate() {
            let slot = match pose.auxiliary.nearest_of(identity, distances) {
                Some(image) => pose.slots[image],
                None => references.len() - 1,
            };
            template.push(slot as f32);
            template.push(self.settings.manifold * squared_distance(v, references.row(slot)) + compactness);
        }
        template
    }

    /// Writes each probe's scores against the gallery as a row of `out`.
    pub fn fill(&self, probes: Rows<'_>, gallery: Rows<'_>, out: &mut [f32]) {
        let dimension = self.dimension();
        dot_products(probes.matrix().subcols(0, dimension), gallery.matrix().subcols(0, dimension), out);
        for (probe, scores) in probes.iter().zip(out.chunks_exact_mut(gallery.len())) {
            let alike_identity = probe[dimension] as usize;
            let probe_terms = &probe[dimension + 1..];
            let entry = dimension + 2 * alike_identity;
            for (row, score) in gallery.iter().zip(scores) {
                let slot = row[entry] as usize;
                let gallery_term = row[entry + 1];
                *score = (probe_terms[slot] + gallery_term - 2.0 * *score).max(0.0);
            }
        }
    }
}
