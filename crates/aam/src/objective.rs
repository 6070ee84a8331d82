//! Sections 2.2 and 2.3: the objective of eq. 4, as one quadratic form in the stacked maps.
//!
//! For a pair (x, y) of one identity with associates (x', y'), eq. 2 is `|(x - x') Fa - (y - y') Fb|²` and eq. 3 is
//! `|x Fa - y Fb|²`. Their sums need only per-image and per-identity totals, never the replicated matrices of eq. 5.

use std::collections::BTreeMap;

use crosspose_core::{BlockMatrix, View, weighted_gram};
use crosspose_linalg::{Mat, MatRef, add_product, add_scaled, dot, gram, product, scaled};
use crosspose_search::squared_distance;

use crate::association::{Associate, AuxiliarySet};

/// All the work that depends on one pose alone.
#[derive(Debug, Clone)]
pub(crate) struct Pose {
    pub view: View,
    pub auxiliary: AuxiliarySet,
    /// For each image, leaving its own identity out.
    associates: Vec<Option<Associate>>,
    /// `x - x'` for each image.
    offsets: Mat<f64>,
    offset_gram: Mat<f64>,
    pub sample_gram: Mat<f64>,
    /// The samples as columns, for loops that read one at a time.
    columns: Mat<f64>,
}

impl Pose {
    pub fn new(mut view: View) -> Self {
        let auxiliary = AuxiliarySet::new(&mut view);
        let leave_one_out =
            |image: usize, distances: &[f32]| auxiliary.associate(distances, Some(view.identities[image]));
        let associates = auxiliary.compare(auxiliary.images.rows(), leave_one_out);
        let x = &view.samples;
        let offsets =
            Mat::from_fn(x.nrows(), x.ncols(), |i, j| associates[i].map_or(0.0, |a| x[(i, j)] - x[(a.image, j)]));
        let (offset_gram, sample_gram, columns) = (gram(offsets.as_ref()), gram(x.as_ref()), x.transpose().to_owned());
        Self { view, auxiliary, associates, offsets, offset_gram, sample_gram, columns }
    }

    /// The number of this pose's images of an identity.
    fn count(&self, identity: usize) -> f64 {
        self.view.classes.counts[identity]
    }
}

/// The weights of the two terms of eq. 4.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Weights {
    pub manifold: f64,
    pub compactness: f64,
}

/// `J(F) = trace(F' cost F)`, where `F` stacks the poses' maps.
#[derive(Debug, Clone)]
pub(crate) struct Objective {
    pub cost: BlockMatrix,
}

impl Objective {
    pub fn new(poses: &[&Pose]) -> Self {
        Self { cost: BlockMatrix::zeros(poses.iter().map(|pose| &pose.view)) }
    }

    /// Adds eq. 4 for probes in pose `a` and a gallery in pose `b`.
    pub fn add_pair(&mut self, poses: &[&Pose], a: usize, b: usize, weights: Weights) {
        let pairs = poses[a].view.pairs_with(&poses[b].view);
        if pairs > 0.0 {
            for (weight, [aa, ab, bb]) in [
                (weights.manifold, manifold_term(poses[a], poses[b])),
                (weights.compactness, compactness_term(poses[a], poses[b])),
            ] {
                self.cost.add(a, a, weight / pairs, aa.as_ref());
                self.cost.add(a, b, -weight / pairs, ab.as_ref());
                self.cost.add(b, b, weight / pairs, bb.as_ref());
            }
        }
    }

    pub fn value(&self, maps: MatRef<'_, f64>) -> f64 {
        dot(maps, self.gradient(maps).as_ref()) / 2.0
    }

    pub fn gradient(&self, maps: MatRef<'_, f64>) -> Mat<f64> {
        let mut gradient = Mat::zeros(maps.nrows(), maps.ncols());
        add_product(gradient.as_mut(), 2.0, self.cost.matrix(), maps);
        gradient
    }
}

/// Eq. 3: the sums of `x' x`, `x' y` and `y' y` over pairs.
fn compactness_term(a: &Pose, b: &Pose) -> [Mat<f64>; 3] {
    let own = |own: &Pose, other: &Pose| {
        let partners: Vec<f64> = own.view.identities.iter().map(|&identity| other.count(identity)).collect();
        reweigh(&own.view.samples, &own.sample_gram, &partners)
    };
    [own(a, b), product(a.view.classes.sums.transpose(), b.view.classes.sums.as_ref()), own(b, a)]
}

/// Eq. 2: the same three sums for `x - x'` and `y - y'`. A pair whose alike identity has no image in the gallery's
/// pose has no associate pair, and adds nothing.
fn manifold_term(a: &Pose, b: &Pose) -> [Mat<f64>; 3] {
    // y' depends on x only through its alike identity, so images that agree on that share the work.
    let mut groups: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
    for (image, associate) in a.associates.iter().enumerate() {
        if let Some(alike) = associate.filter(|alike| b.count(alike.identity) > 0.0) {
            groups.entry((a.view.identities[image], alike.identity)).or_default().push(image);
        }
    }
    let (images, width) = (&b.auxiliary.images, b.view.width());
    let mut partners = vec![0.0; a.associates.len()];
    // Columns: for each x the sum of its partners' y - y', and for each y what it is multiplied by in Σ (y-y')'(y-y').
    let (mut partner_sums, mut pulls) = (Mat::zeros(width, partners.len()), Mat::zeros(width, images.len()));
    let mut step = Mat::zeros(width, 1);
    for (&(identity, alike), members) in &groups {
        let mut sum = Mat::zeros(width, 1);
        for y in b.auxiliary.images_of(identity) {
            let twin = b.auxiliary.nearest_of(alike, |other| squared_distance(images.row(y), images.row(other)));
            let twin = twin.unwrap_or(y);
            step.copy_from(b.columns.subcols(y, 1));
            add_scaled(step.as_mut(), -1.0, b.columns.subcols(twin, 1));
            add_scaled(sum.as_mut(), 1.0, step.as_ref());
            add_scaled(pulls.as_mut().subcols_mut(y, 1), members.len() as f64, step.as_ref());
            add_scaled(pulls.as_mut().subcols_mut(twin, 1), -(members.len() as f64), step.as_ref());
        }
        for &x in members {
            partner_sums.as_mut().subcols_mut(x, 1).copy_from(&sum);
            partners[x] = b.count(identity);
        }
    }
    [
        reweigh(&a.offsets, &a.offset_gram, &partners),
        product(a.offsets.transpose(), partner_sums.transpose()),
        product(b.columns.as_ref(), pulls.transpose()),
    ]
}

/// `Σ weight x' x`, from the unweighted sum where the weights are all equal.
fn reweigh(x: &Mat<f64>, unweighted: &Mat<f64>, weights: &[f64]) -> Mat<f64> {
    if weights.iter().all(|&weight| weight == weights[0]) {
        scaled(unweighted.as_ref(), weights[0])
    } else {
        weighted_gram(x.as_ref(), |row| weights[row])
    }
}
