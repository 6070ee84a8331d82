//! Sending each sample to the map for its pose.

use crosspose_linalg::{Cholesky, Mat, MatRef, add_ridge, dot, trace};
use crosspose_search::{Rows, Vectors};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::linear_map::LinearMap;
use crate::matcher::Samples;
use crate::regions::{PoseRegions, nearest_centre};
use crate::scatter::ClassSums;

/// The pose classifier's ridge, relative to the mean variance.
const CLASSIFIER_RIDGE: f64 = 0.1;

/// Reduces samples, and assigns each to a pose region: by its pose if that is known, and otherwise by linear
/// discriminant analysis of the training poses.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PoseRouter {
    /// From features to the centred principal components that all poses share.
    reduce: LinearMap,
    /// Each region's mean angle.
    centres: Vec<f64>,
    /// The weights of each region's linear discriminant function, whose constant is in `biases`.
    discriminant: LinearMap,
    biases: Vec<f32>,
}

/// Reduced samples, sorted into regions.
#[derive(Debug, Clone)]
pub struct Routed {
    reduced: Vectors,
    regions: Vec<usize>,
}

impl PoseRouter {
    /// Learns the pose classifier. `reduced` is the training samples after `reduce`, which centres them.
    pub fn fit(reduce: LinearMap, reduced: MatRef<'_, f64>, regions: &PoseRegions) -> Result<Self> {
        let (rows, width) = reduced.shape();
        let labels = regions.of_rows();
        let poses = ClassSums::new(reduced, &labels, regions.centres().len());
        let mut covariance = poses.within(reduced, &labels, |_| 1.0 / rows as f64);
        let min_variance = 1e-9 * reduced.squared_norm_l2() / rows as f64;
        let shift = CLASSIFIER_RIDGE * trace(covariance.as_ref()).max(min_variance) / width as f64;
        add_ridge(&mut covariance, shift);
        let means: Mat<f64> = poses.means().transpose().to_owned();
        let weights = Cholesky::new(covariance)?.solve(means.as_ref());
        let bias = |region| (-0.5 * dot(weights.subcols(region, 1), means.subcols(region, 1))) as f32;
        Ok(Self {
            reduce,
            centres: regions.centres().to_vec(),
            discriminant: LinearMap::new(&vec![0.0; width], weights.as_ref())?,
            biases: (0..means.ncols()).map(bias).collect(),
        })
    }

    /// The map that every sample goes through first.
    pub fn reduction(&self) -> &LinearMap {
        &self.reduce
    }

    /// The region closest to an angle in degrees.
    pub fn region_of(&self, pose: f64) -> usize {
        nearest_centre(&self.centres, pose)
    }

    /// Reduces the samples, and finds each one's region.
    pub fn route(&self, samples: Samples<'_>) -> Result<Routed> {
        let reduced = self.reduce.apply(samples.features(self.reduce.input_width())?);
        let scores = self.discriminant.apply(reduced.rows());
        let classify = |scores: &[f32]| {
            let score = |region: &usize| scores[*region] + self.biases[*region];
            (0..scores.len()).max_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(0)
        };
        let mut regions = Vec::with_capacity(reduced.len());
        for (row, scores) in scores.rows().iter().enumerate() {
            regions.push(match samples.pose(row) {
                Some(pose) => self.region_of(pose),
                None => classify(scores),
            });
        }
        Ok(Routed { reduced, regions })
    }
}

impl Routed {
    /// Each sample's region.
    pub fn regions(&self) -> &[usize] {
        &self.regions
    }

    /// Encodes each region's samples together, and returns the templates in the samples' order.
    pub fn encode(&self, width: usize, encode: impl Fn(usize, Rows<'_>) -> Vectors) -> Vectors {
        let mut templates = Vectors::zeros(self.regions.len(), width);
        let mut order: Vec<usize> = (0..self.regions.len()).collect();
        order.sort_by_key(|&row| self.regions[row]);
        for rows in order.chunk_by(|&a, &b| self.regions[a] == self.regions[b]) {
            let samples = self.reduced.rows().select(rows);
            let encoded = encode(self.regions[rows[0]], samples.rows());
            for (&row, template) in rows.iter().zip(encoded.rows().iter()) {
                templates.row_mut(row).copy_from_slice(template);
            }
        }
        templates
    }
}
