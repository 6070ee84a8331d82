//! Sections 2.1 and 2.2: a subspace for each pose, virtual ones between them, and their alignment.

use crosspose_core::{Error, PoseRegions, Result};
use crosspose_linalg::{Geodesic, Mat, MatRef, Pca, Span, Svd, align, centred, column_means, join_columns, product};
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

/// The training poses' subspaces and samples, in the coordinates of a space that holds all those subspaces. Every
/// later subspace lies in it too, so further work does not depend on the number of features.
pub(crate) struct PoseSubspaces {
    /// An orthonormal basis of that space, with a row for each feature.
    pub span: Mat<f64>,
    /// A basis for each pose, in order of angle, with a row for each column of `span`.
    pub bases: Vec<Mat<f64>>,
    /// The centred samples, as rows.
    pub samples: Mat<f64>,
    /// The mean sample, as a single row.
    pub mean: Mat<f64>,
}

/// PCA of each pose, to the largest dimension up to `limit` that all of them have.
pub(crate) fn pose_subspaces(
    x: MatRef<'_, f64>,
    regions: &PoseRegions,
    limit: usize,
    choice: Bases,
) -> Result<PoseSubspaces> {
    let mean = column_means(x);
    // The signs of principal components are fixed among the features, and only `Principal` depends on them.
    let (span, bases, samples) = if choice != Bases::Principal && suits_sample_space(x, regions, limit) {
        let Span { basis: span, coordinates } = Span::of(centred(x, &mean).transpose())?;
        let samples = coordinates.transpose().to_owned();
        (span, principal_components(samples.as_ref(), regions, limit)?, samples)
    } else {
        let (span, bases) = in_common_span(principal_components(x, regions, limit)?)?;
        let projection = Pca { mean: mean.clone(), basis: span, variances: Vec::new() };
        let samples = projection.project(x);
        (projection.basis, bases, samples)
    };
    let mean = product(MatRef::from_row_major_slice(&mean, 1, mean.len()), span.as_ref());
    Ok(PoseSubspaces { span, bases, samples, mean })
}

/// Whether the samples' own span is the cheaper space to work in. It is if they are fewer than the features, and not
/// many more than the dimensions of all the subspaces together.
fn suits_sample_space(x: MatRef<'_, f64>, regions: &PoseRegions, limit: usize) -> bool {
    let dimension = regions.members().iter().map(|rows| rows.len() - 1).fold(limit, usize::min);
    x.nrows() < x.ncols() && 2 * x.nrows() <= 3 * regions.members().len() * dimension
}

/// Each pose's leading principal components: as many as all of them have, up to `limit`.
fn principal_components(x: MatRef<'_, f64>, regions: &PoseRegions, limit: usize) -> Result<Vec<Mat<f64>>> {
    let pca_basis = |(rows, &pose): (&Vec<usize>, &f64)| {
        let pca = Pca::of_rows(x, rows, limit)?;
        if pca.dimension() == 0 { Err(Error::NoVariation { pose: Some(pose) }) } else { Ok(pca.basis) }
    };
    // Collected in order first, so that it is always the first pose's error that is reported.
    let bases: Vec<Result<Mat<f64>>> = regions.members().par_iter().zip(regions.centres()).map(pca_basis).collect();
    let mut bases = bases.into_iter().collect::<Result<Vec<_>>>()?;
    let dimension = bases.iter().map(Mat::ncols).min().unwrap_or(0);
    bases.iter_mut().for_each(|basis| basis.truncate(x.ncols(), dimension));
    Ok(bases)
}

/// An orthonormal basis that holds all of `bases`, and each of them in its coordinates.
fn in_common_span(bases: Vec<Mat<f64>>) -> Result<(Mat<f64>, Vec<Mat<f64>>)> {
    let (width, dimension) = bases[0].shape();
    if bases.len() * dimension >= width {
        return Ok((Mat::identity(width, width), bases));
    }
    let Span { basis: span, coordinates } = Span::of(join_columns(&bases).as_ref())?;
    let bases = (0..bases.len()).map(|pose| coordinates.subcols(pose * dimension, dimension).to_owned()).collect();
    Ok((span, bases))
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
