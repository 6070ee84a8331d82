//! Sections 2.2 and 2.3: the objective, as one quadratic form in the stacked maps.
//!
//! Over the N pairs of an image x in pose A and an image y of the same identity in pose B, with associates `I(x)` and
//! `I(y)`:
//!
//! ```text
//! Jm = 1/N Σ |(x - I(x)) Fa - (y - I(y)) Fb|²    the manifold term, eq. 2
//! Jd = 1/N Σ |x Fa - y Fb|²                      the compactness term, eq. 3
//! J  = Jm + α Jd                                 eq. 4
//! ```
//!
//! The sums need only totals for each image and identity, never the replicated matrices of eq. 5.

use std::collections::BTreeMap;

use crosspose_core::BlockMatrix;
use crosspose_linalg::{Mat, MatRef, add_product, add_scaled, dot, product};

use crate::training_pose::TrainingPose;

/// The weights of the two terms of eq. 4.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TermWeights {
    /// The weight of Jm, which is 1 in the paper.
    pub manifold: f64,
    /// The weight of Jd, which is the paper's α.
    pub compactness: f64,
}

/// `J(F) = trace(F' Q F)`, where `F` stacks the poses' maps.
#[derive(Debug, Clone)]
pub(crate) struct Objective {
    /// The matrix `Q`, which is half the Hessian.
    pub quadratic_form: BlockMatrix,
}

impl Objective {
    /// An objective in the maps of `poses`, with no terms yet.
    pub fn new(poses: &[&TrainingPose]) -> Self {
        Self { quadratic_form: BlockMatrix::zeros(poses.iter().map(|pose| &pose.view)) }
    }

    /// Adds eq. 4 for probes in pose `a` and a gallery in pose `b`. Poses that share no identity add nothing.
    pub fn add_pair(&mut self, poses: &[&TrainingPose], a: usize, b: usize, weights: TermWeights) {
        let n = poses[a].view.pairs_with(&poses[b].view);
        if n > 0.0 {
            self.add_term(a, b, weights.manifold / n, &manifold_term(poses[a], poses[b])); // eq. 2
            self.add_term(a, b, weights.compactness / n, &compactness_term(poses[a], poses[b])); // eq. 3
        }
    }

    fn add_term(&mut self, a: usize, b: usize, weight: f64, term: &Term) {
        self.quadratic_form.add(a, a, weight, term.pp.as_ref());
        self.quadratic_form.add(a, b, -weight, term.pq.as_ref());
        self.quadratic_form.add(b, b, weight, term.qq.as_ref());
    }

    /// `J(F)`.
    pub fn value(&self, maps: MatRef<'_, f64>) -> f64 {
        dot(maps, self.gradient(maps).as_ref()) / 2.0
    }

    /// `∂J/∂F = 2 Q F`. It is linear, so it is also the product of the Hessian and any direction.
    pub fn gradient(&self, maps: MatRef<'_, f64>) -> Mat<f64> {
        let mut gradient = Mat::zeros(maps.nrows(), maps.ncols());
        add_product(gradient.as_mut(), 2.0, self.quadratic_form.matrix(), maps);
        gradient
    }
}

/// `Σ |p Fa - q Fb|²` over pairs of rows p and q, as the three sums of products that it expands into.
struct Term {
    /// `Σ p' p`.
    pp: Mat<f64>,
    /// `Σ p' q`.
    pq: Mat<f64>,
    /// `Σ q' q`.
    qq: Mat<f64>,
}

/// Eq. 3, in which `p = x` and `q = y`.
fn compactness_term(a: &TrainingPose, b: &TrainingPose) -> Term {
    // An image is in one pair for each image of its identity in the other pose.
    let pair_counts = |pose: &TrainingPose, other: &TrainingPose| -> Vec<f64> {
        pose.view.identities.iter().map(|&identity| other.count_of(identity)).collect()
    };
    Term {
        pp: a.weighted_scatter(&pair_counts(a, b)),
        pq: a.view.matched_products(&b.view),
        qq: b.weighted_scatter(&pair_counts(b, a)),
    }
}

/// Eq. 2, in which `p = x - I(x)` and `q = y - I(y)`. `I(y)` is the image nearest to y of the identity that x is most
/// alike. If that identity has no image in pose B, the pair has no associate pair and adds nothing.
fn manifold_term(a: &TrainingPose, b: &TrainingPose) -> Term {
    let width = b.view.width();
    // For each x: the number of its pairs, and as a column the sum of their q.
    let mut pair_counts = vec![0.0; a.image_count()];
    let mut q_sums = Mat::zeros(width, a.image_count());
    // Σ q' q = Σ y' q - Σ I(y)' q. For each image of pose B, this column sums what it multiplies there.
    let mut signed_q_sums = Mat::zeros(width, b.image_count());

    let mut q = Mat::zeros(width, 1);
    for ((identity, alike), xs) in group_by_alike_identity(a) {
        let repeats = xs.len() as f64;
        let mut q_sum = Mat::zeros(width, 1);
        let mut pair_count = 0.0;
        for y in b.auxiliary.images_of(identity) {
            let Some(associate) = b.auxiliary.nearest_to_image(alike, y) else { continue };
            q.copy_from(b.columns.subcols(y, 1));
            add_scaled(q.as_mut(), -1.0, b.columns.subcols(associate, 1));
            add_scaled(signed_q_sums.as_mut().subcols_mut(y, 1), repeats, q.as_ref());
            add_scaled(signed_q_sums.as_mut().subcols_mut(associate, 1), -repeats, q.as_ref());
            add_scaled(q_sum.as_mut(), 1.0, q.as_ref());
            pair_count += 1.0;
        }
        for x in xs {
            q_sums.as_mut().subcols_mut(x, 1).copy_from(&q_sum);
            pair_counts[x] = pair_count;
        }
    }
    Term {
        pp: a.weighted_offset_scatter(&pair_counts),
        pq: product(a.offsets.transpose(), q_sums.transpose()),
        qq: product(b.columns.as_ref(), signed_q_sums.transpose()),
    }
}

/// A pose's images, grouped by their own identity and the one that they are most alike. The images of a group are
/// paired with the same y and `I(y)`, so they share that work.
fn group_by_alike_identity(pose: &TrainingPose) -> BTreeMap<(usize, usize), Vec<usize>> {
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (image, associate) in pose.associates.iter().enumerate() {
        if let Some(associate) = associate {
            groups.entry((pose.view.identities[image], associate.identity)).or_default().push(image);
        }
    }
    groups
}
