//! One pose's training images with their associates, which every pair of poses reuses.

use crosspose_core::{View, weighted_gram};
use crosspose_linalg::{Mat, gram, scaled};

use crate::association::{Associate, AuxiliarySet};

/// The training images x of one pose, each with its associate `I(x)` from another identity.
#[derive(Debug, Clone)]
pub(crate) struct TrainingPose {
    /// The centred images, sorted by identity.
    pub view: View,
    /// The same images in the same order, as the set that associates are drawn from.
    pub auxiliary: AuxiliarySet,
    /// Each image's associate, or none if this pose shows no other identity.
    pub associates: Vec<Option<Associate>>,
    /// `x - I(x)`, with a row for each image.
    pub offsets: Mat<f64>,
    /// `Σ x' x` over the images.
    pub scatter: Mat<f64>,
    /// `Σ (x - I(x))' (x - I(x))` over the images.
    offset_scatter: Mat<f64>,
    /// The centred images as columns, for loops that read one at a time.
    pub columns: Mat<f64>,
}

impl TrainingPose {
    /// Associates each image, leaving its own identity out of the auxiliary set (section 2.1).
    pub fn new(mut view: View) -> Self {
        let auxiliary = AuxiliarySet::new(&mut view);
        let associates = auxiliary.map_distances(auxiliary.images.rows(), |image, distances| {
            auxiliary.associate(distances, Some(view.identities[image]))
        });
        let x = &view.samples;
        let offsets = Mat::from_fn(x.nrows(), x.ncols(), |i, j| match associates[i] {
            Some(associate) => x[(i, j)] - x[(associate.image, j)],
            None => 0.0,
        });
        let scatter = gram(x.as_ref());
        let offset_scatter = gram(offsets.as_ref());
        let columns = x.transpose().to_owned();
        Self { view, auxiliary, associates, offsets, scatter, offset_scatter, columns }
    }

    /// The number of images in this pose.
    pub fn image_count(&self) -> usize {
        self.view.identities.len()
    }

    /// The number of images of one identity in this pose.
    pub fn count_of(&self, identity: usize) -> f64 {
        self.view.classes.counts[identity]
    }

    /// `Σ weight x' x`, given a weight for each image.
    pub fn weighted_scatter(&self, weights: &[f64]) -> Mat<f64> {
        reweigh(&self.view.samples, &self.scatter, weights)
    }

    /// `Σ weight (x - I(x))' (x - I(x))`, given a weight for each image.
    pub fn weighted_offset_scatter(&self, weights: &[f64]) -> Mat<f64> {
        reweigh(&self.offsets, &self.offset_scatter, weights)
    }
}

/// `Σ weight x' x` over the rows of `x`. Where the weights are all equal it is a multiple of the unweighted sum.
fn reweigh(x: &Mat<f64>, unweighted: &Mat<f64>, weights: &[f64]) -> Mat<f64> {
    if weights.iter().all(|&weight| weight == weights[0]) {
        scaled(unweighted.as_ref(), weights[0])
    } else {
        weighted_gram(x.as_ref(), |row| weights[row])
    }
}
