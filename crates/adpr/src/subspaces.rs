//! Sections 2.1 and 2.2: a subspace for each pose, virtual ones between them, and their alignment.

use crosspose_core::{Error, PoseRegions, Result, TrainingSet};
use crosspose_linalg::{Geodesic, Mat, Pca, Span, Svd, align, join_columns, product};
use rayon::prelude::*;

/// The basis that each subspace is given. A set's projections share a metric, so it matters how their bases correspond.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bases {
    /// Every basis is aligned to the frontal one, as ADPR does (eq. 4-5).
    Aligned,
    /// Each training pose keeps its principal components, which are carried along the geodesic to the next pose.
    Principal,
    /// The first pose's principal components are carried along the whole path, by parallel transport.
    Transported,
}

/// The training poses' subspaces. Every later subspace lies in their span, so all further work is done in its
/// coordinates, whatever the number of features.
pub(crate) struct PoseSubspaces {
    /// Orthonormal columns, with a row for each feature.
    pub span: Mat<f64>,
    /// A basis for each pose, in order of angle, with a row for each column of `span`.
    pub bases: Vec<Mat<f64>>,
}

/// PCA of each pose, to the largest dimension up to `limit` that all of them have.
pub(crate) fn pose_subspaces(data: &TrainingSet<'_>, regions: &PoseRegions, limit: usize) -> Result<PoseSubspaces> {
    let pca_basis = |(rows, &pose): (&Vec<usize>, &f64)| {
        let pca = Pca::of_rows(data.samples(), rows, limit)?;
        if pca.dimension() == 0 { Err(Error::NoVariation { pose: Some(pose) }) } else { Ok(pca.basis) }
    };
    let bases: Vec<Result<Mat<f64>>> = regions.members().par_iter().zip(regions.centres()).map(pca_basis).collect();
    let mut bases = bases.into_iter().collect::<Result<Vec<_>>>()?;
    let dimension = bases.iter().map(Mat::ncols).min().unwrap_or(0);
    bases.iter_mut().for_each(|basis| basis.truncate(data.width(), dimension));

    if bases.len() * dimension >= data.width() {
        return Ok(PoseSubspaces { span: Mat::identity(data.width(), data.width()), bases });
    }
    let Span { basis: span, coordinates } = Span::of(join_columns(&bases).as_ref())?;
    let bases = (0..bases.len()).map(|pose| coordinates.subcols(pose * dimension, dimension).to_owned()).collect();
    Ok(PoseSubspaces { span, bases })
}

/// Rotates each basis within its subspace to lie closest to the one before (orthogonal Procrustes). That is where
/// parallel transport along their geodesic takes the one before.
pub(crate) fn transport(bases: &mut [Mat<f64>]) -> Result<()> {
    for pose in 1..bases.len() {
        let overlap = product(bases[pose].transpose(), bases[pose - 1].as_ref());
        let Svd { u, v, .. } = Svd::new(overlap.as_ref())?;
        let rotation = product(u.as_ref(), v.transpose());
        bases[pose] = product(bases[pose].as_ref(), rotation.as_ref());
    }
    Ok(())
}

/// Eq. 1-3: the poses' subspaces in order, with `intermediates` evenly spaced between each two.
pub(crate) fn sample_geodesics(bases: &[Mat<f64>], intermediates: usize) -> Result<Vec<Mat<f64>>> {
    let segment = |ends: &[Mat<f64>]| {
        let flow = Geodesic::new(ends[0].as_ref(), ends[1].as_ref())?;
        let between = (1..=intermediates).map(|k| flow.at(k as f64 / (intermediates + 1) as f64));
        Ok(between.chain([ends[1].clone()]).collect())
    };
    let segments: Vec<Vec<Mat<f64>>> = bases.par_windows(2).map(segment).collect::<Result<_>>()?;
    let mut path = vec![bases[0].clone()];
    path.extend(segments.into_iter().flatten());
    Ok(path)
}

/// Eq. 4-5: each basis times the matrix that brings it closest to the frontal one.
pub(crate) fn align_to_frontal(path: &[Mat<f64>], frontal: &Mat<f64>) -> Vec<Mat<f64>> {
    path.par_iter().map(|basis| align(basis.as_ref(), frontal.as_ref())).collect()
}
