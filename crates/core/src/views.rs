//! The training set as methods with a map for each pose see it.

use crosspose_linalg::{Mat, MatRef, Pca, centred, column_means, gather_rows, product};
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::linear_map::LinearMap;
use crate::projection::Projection;
use crate::regions::PoseRegions;
use crate::router::PoseRouter;
use crate::scatter::ClassSums;
use crate::training::TrainingSet;

/// One pose's samples, centred on their own mean.
#[derive(Debug, Clone)]
pub struct View {
    /// The mean that was removed.
    pub mean: Vec<f64>,
    /// The directions that `samples` is expressed in, where the view was narrowed to fewer than it had.
    pub basis: Option<Mat<f64>>,
    /// The centred samples, as rows.
    pub samples: Mat<f64>,
    /// Each sample's identity, in a numbering that all views share.
    pub identities: Vec<usize>,
    /// Counts and sums of `samples`.
    pub classes: ClassSums,
}

impl View {
    /// Centres `x`. If it spans fewer directions than it has columns, or more than `limit`, it is narrowed to its
    /// leading principal components, which keeps the joint problems over all poses small.
    pub fn new(x: MatRef<'_, f64>, identities: Vec<usize>, identity_count: usize, limit: usize) -> Result<Self> {
        let (mean, basis, samples) = if x.nrows() <= x.ncols() || limit < x.ncols() {
            let pca = Pca::fit(x, limit)?;
            let samples = pca.project(x);
            (pca.mean, Some(pca.basis), samples)
        } else {
            let mean = column_means(x);
            let samples = centred(x, &mean);
            (mean, None, samples)
        };
        let classes = ClassSums::new(samples.as_ref(), &identities, identity_count);
        Ok(Self { mean, basis, samples, identities, classes })
    }

    /// The number of columns in `samples`.
    pub fn width(&self) -> usize {
        self.samples.ncols()
    }

    /// A map from `samples`, rewritten as a map from the coordinates that the view was made from.
    pub fn widen(&self, map: MatRef<'_, f64>) -> Mat<f64> {
        self.basis.as_ref().map_or_else(|| map.to_owned(), |basis| product(basis.as_ref(), map))
    }

    /// The part of a map from the original coordinates that acts on `samples`.
    pub fn narrow(&self, map: MatRef<'_, f64>) -> Mat<f64> {
        self.basis.as_ref().map_or_else(|| map.to_owned(), |basis| product(basis.transpose(), map))
    }

    /// `Σ x' y` over every pair of a sample x here and a sample y of the same identity in `other`.
    pub fn matched_products(&self, other: &Self) -> Mat<f64> {
        product(self.classes.sums.transpose(), other.classes.sums.as_ref())
    }

    /// The number of pairs of a sample here and a sample of the same identity in `other`.
    pub fn pairs_with(&self, other: &Self) -> f64 {
        self.classes.counts.iter().zip(&other.classes.counts).map(|(a, b)| a * b).sum()
    }
}

/// A training set reduced by one PCA and split by pose.
#[derive(Debug, Clone)]
pub struct PoseViews {
    /// The pose regions.
    pub regions: PoseRegions,
    /// A view for each region.
    pub views: Vec<View>,
    /// Brings new samples to the same coordinates and regions.
    pub router: PoseRouter,
}

impl PoseViews {
    /// Reduces `data` to at most `shared_limit` principal components, and each pose to at most `pose_limit` of its own.
    pub fn new(data: &TrainingSet<'_>, shared_limit: usize, pose_limit: usize) -> Result<Self> {
        let regions = data.regions()?;
        let pca = data.pca(shared_limit)?;
        let reduced = pca.project(data.samples());
        let view = |(rows, &pose): (&Vec<usize>, &f64)| {
            let identities = rows.iter().map(|&row| data.identities()[row]).collect();
            let samples = gather_rows(reduced.as_ref(), rows);
            let view = View::new(samples.as_ref(), identities, data.identity_count(), pose_limit)?;
            if view.samples.norm_max() > 0.0 { Ok(view) } else { Err(Error::NoVariation { pose: Some(pose) }) }
        };
        // Collected in order first, so that it is always the first pose's error that is reported.
        let views: Vec<Result<View>> = regions.members().par_iter().zip(regions.centres()).map(view).collect();
        let views: Vec<View> = views.into_iter().collect::<Result<_>>()?;
        let shares_an_identity = |a: usize| views[..a].iter().any(|other| views[a].pairs_with(other) > 0.0);
        if !(0..views.len()).any(shares_an_identity) {
            return Err(Error::NoCrossPosePairs);
        }
        let router = PoseRouter::fit(LinearMap::from_pca(&pca)?, reduced.as_ref(), &regions)?;
        Ok(Self { regions, views, router })
    }

    /// The model that applies `maps[p]` to the samples of view `p`.
    pub fn into_projection(self, maps: &[Mat<f64>], unit_length: bool) -> Result<Projection> {
        let to_linear_map =
            |(view, map): (&View, &Mat<f64>)| LinearMap::new(&view.mean, view.widen(map.as_ref()).as_ref());
        let maps = self.views.iter().zip(maps).map(to_linear_map).collect::<Result<_>>()?;
        Ok(Projection::PerPose { router: self.router, maps, unit_length })
    }
}
