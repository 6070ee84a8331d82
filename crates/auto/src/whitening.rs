//! The metric of one channel: within-class covariance normalisation (WCCN; Hatch, Kajarekar and Stolcke, 2006), with
//! more or less weight on the directions in which the training identities differ.

use std::ops::Range;

use crosspose_core::{ClassSums, Result};
use crosspose_linalg::{
    Eigen, Mat, MatRef, add_product, add_scaled, gather_rows, gram, join_columns, product, psd_factor, scale_columns,
    scaled, stack_rows,
};

/// The number of rows whose coordinates are held at once, unless one identity has more.
const CHUNK_ROWS: usize = 2048;

/// The axes of greatest within-identity variance say least about identity. A channel that must shrink drops this many.
const NUISANCE_AXES: usize = 16;

/// The two settings that make a metric from the covariances.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Regularisation {
    /// What is added to each within-identity variance, in units of their sum over the number of training rows. So
    /// it fades as rows are added.
    pub ridge: f64,
    /// The squared gain of a whitened direction is `1 + emphasis * share`, where `share` is the part of its variance
    /// that lies between the training identities. Above 0 this tends to probabilistic LDA. Below 0 it favours the
    /// directions in which only unseen identities differ.
    pub emphasis: f64,
}

impl Regularisation {
    /// The settings for when there is too little data to choose.
    pub const DEFAULT: Self = Self { ridge: 0.2, emphasis: 0.0 };
    /// The ridges that validation tries.
    pub const RIDGES: [f64; 4] = [0.2, 0.03, 1.5, 12.0];
    /// The emphases that validation tries.
    pub const EMPHASES: [f64; 3] = [0.0, -0.5, 4.0];
}

/// The within- and between-identity covariances. One decomposition serves every [`Regularisation`].
pub(crate) struct Covariances {
    /// The principal axes of the within-identity covariance, as columns.
    axes: Mat<f64>,
    /// The within-identity variance along each axis, in falling order.
    variances: Vec<f64>,
    /// Rows, along `axes`, whose Gram matrix is the covariance of the identities' means.
    between: Mat<f64>,
    /// What a ridge of 1 adds to each variance.
    ridge_unit: f64,
}

impl Covariances {
    /// Each identity's rows are consecutive in `identities`. `coordinates` gives a range of the rows, centred and
    /// `width` wide. An identity with one row counts in neither covariance, since its mean is all noise.
    pub fn new(
        identities: &[usize],
        width: usize,
        coordinates: impl Fn(Range<usize>) -> Result<Mat<f64>>,
    ) -> Result<Self> {
        let mut within = Mat::zeros(width, width);
        let mut means = Mat::zeros(0, width);
        let mut total_scatter = 0.0;
        for chunk in chunks(identities) {
            // A factor of the means' Gram matrix stands in for them, so that memory is bounded.
            if means.nrows() > 8 * width {
                means = gram_factor(&means)?;
            }
            let labels = renumbered(&identities[chunk.clone()]);
            let x = coordinates(chunk)?;
            let sums = ClassSums::new(x.as_ref(), &labels, labels[labels.len() - 1] + 1);
            let repeated: Vec<usize> = (0..sums.counts.len()).filter(|&label| sums.counts[label] > 1.0).collect();
            add_scaled(within.as_mut(), 1.0, sums.within(x.as_ref(), &labels, |_| 1.0).as_ref());
            means = stack_rows(&[means, gather_rows(sums.means().as_ref(), &repeated)]);
            total_scatter += x.squared_norm_l2();
        }
        if means.nrows() > width {
            means = gram_factor(&means)?;
        }

        let sizes = || identities.chunk_by(|a, b| a == b).map(<[usize]>::len).filter(|&size| size > 1);
        let (row_count, identity_count) = (sizes().sum::<usize>(), sizes().count());
        let Eigen { values, vectors: axes } = Eigen::symmetric(within.as_ref())?;
        let variances: Vec<f64> = values.iter().map(|value| value.max(0.0) / row_count as f64).collect();
        let between = scaled(product(means.as_ref(), axes.as_ref()).as_ref(), (identity_count as f64).sqrt().recip());
        // If each identity's samples are copies of one, the ridge still needs a scale.
        let trace = variances.iter().sum::<f64>().max(1e-6 * total_scatter / identities.len() as f64);
        Ok(Self { axes, variances, between, ridge_unit: trace / row_count.min(100 * width) as f64 })
    }

    /// Turns coordinates to lie along the principal axes. Columns beyond the covariances' own stay as they are.
    pub fn rotate(&self, coordinates: MatRef<'_, f64>) -> Mat<f64> {
        let (spanned, complement) = coordinates.split_at_col(self.axes.nrows());
        join_columns(&[product(spanned, self.axes.as_ref()), complement.to_owned()])
    }

    /// The whitening for one ridge.
    pub fn whitening(&self, ridge: f64) -> Result<Whitening> {
        let shift = ridge * self.ridge_unit;
        let gains: Vec<f64> = self.variances.iter().map(|variance| (variance + shift).sqrt().recip()).collect();
        let between = scale_columns(self.between.as_ref(), |j| gains[j]);
        let Eigen { values: ratios, vectors } = Eigen::symmetric(gram(between.transpose()).as_ref())?.positive();
        let weights = scale_columns(vectors.as_ref(), |j| ratios[j].sqrt().recip());
        let discriminants = product(between.transpose(), weights.as_ref());
        Ok(Whitening { gains, complement_gain: shift.sqrt().recip(), discriminants, ratios })
    }
}

/// Ranges of about [`CHUNK_ROWS`] rows that split no identity.
fn chunks(identities: &[usize]) -> Vec<Range<usize>> {
    let mut chunks: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    for group in identities.chunk_by(|a, b| a == b) {
        let end = start + group.len();
        match chunks.last_mut() {
            Some(chunk) if chunk.len() < CHUNK_ROWS => chunk.end = end,
            _ => chunks.push(start..end),
        }
        start = end;
    }
    chunks
}

/// Consecutive identities, numbered from 0.
fn renumbered(identities: &[usize]) -> Vec<usize> {
    let groups = identities.chunk_by(|a, b| a == b).enumerate();
    groups.flat_map(|(label, group)| std::iter::repeat_n(label, group.len())).collect()
}

/// No more rows than columns, with the same Gram matrix as `rows`.
fn gram_factor(rows: &Mat<f64>) -> Result<Mat<f64>> {
    Ok(psd_factor(gram(rows.as_ref()).as_ref())?.transpose().to_owned())
}

/// The whitening for one ridge, with the linear discriminants of the whitened space.
pub(crate) struct Whitening {
    /// The gain along each principal axis.
    gains: Vec<f64>,
    /// The gain along a direction in which no training row varies.
    complement_gain: f64,
    /// Orthonormal directions in which the identities' whitened means vary, as columns.
    discriminants: Mat<f64>,
    /// Fisher's ratio of between- to within-identity variance along each discriminant.
    ratios: Vec<f64>,
}

impl Whitening {
    /// Maps rows that [`Covariances::rotate`] has turned.
    pub fn apply(&self, rotated: MatRef<'_, f64>, emphasis: f64) -> Mat<f64> {
        let mut whitened = scale_columns(rotated, |j| self.gains.get(j).copied().unwrap_or(self.complement_gain));
        if emphasis != 0.0 {
            let spanned = whitened.subcols_mut(0, self.gains.len());
            let scores = product(spanned.as_ref(), self.discriminants.as_ref());
            let gain = |ratio: f64| (1.0 + emphasis * ratio / (1.0 + ratio)).sqrt();
            let change = scale_columns(scores.as_ref(), |j| gain(self.ratios[j]) - 1.0);
            add_product(spanned, 1.0, change.as_ref(), self.discriminants.transpose());
        }
        whitened
    }

    /// Projects whitened rows onto the `width` most useful directions: the discriminants, then the principal axes
    /// after the first [`NUISANCE_AXES`], then those, and last the directions in which no training row varies.
    pub fn reduce(&self, whitened: MatRef<'_, f64>, width: usize) -> Result<Mat<f64>> {
        let spanned = self.gains.len();
        if width >= spanned {
            return Ok(whitened.subcols(0, width).to_owned());
        }
        // The between-identity covariance, with a slight diagonal that orders the directions in its null space.
        let factor = scale_columns(self.discriminants.as_ref(), |j| self.ratios[j].sqrt());
        let mut usefulness = gram(factor.transpose());
        let slight = 1e-7 * self.ratios.first().copied().unwrap_or(1.0) / spanned as f64;
        for axis in NUISANCE_AXES..spanned {
            usefulness[(axis, axis)] += slight * (spanned - axis) as f64;
        }
        let kept = Eigen::symmetric(usefulness.as_ref())?.leading(width).vectors;
        Ok(product(whitened.subcols(0, spanned), kept.as_ref()))
    }
}

#[cfg(test)]
mod tests {
    use crosspose_linalg::Cholesky;

    use super::*;

    #[test]
    fn the_metric_is_a_difference_of_inverse_covariances_and_ignores_lone_samples() {
        let (rows, width) = (2 * CHUNK_ROWS + 4, 5);
        let identities: Vec<usize> = (0..rows).map(|row| if row < 8 { rows + row } else { row / 4 }).collect();
        let wave = |a: usize, b: usize| ((a * a * 7 + a * b * 3 + b * b) as f64).sin();
        let x = Mat::from_fn(rows, width, |i, j| wave(identities[i], j) + 0.3 * wave(i + 9, 2 * j + 1));
        let mean = |i: usize, j: usize| (0..4).map(|k| x[(8 + i / 4 * 4 + k, j)]).sum::<f64>() / 4.0;
        let covariance = |value: &dyn Fn(usize, usize) -> f64| {
            scaled(gram(Mat::from_fn(rows - 8, width, value).as_ref()).as_ref(), 1.0 / (rows - 8) as f64)
        };
        let mut within = covariance(&|i, j| x[(8 + i, j)] - mean(i, j));
        let shift = 1.5 * crosspose_linalg::trace(within.as_ref()) / (100 * width) as f64;
        crosspose_linalg::add_ridge(&mut within, shift);
        let inverse = |matrix: Mat<f64>| Cholesky::new(matrix).unwrap().inverse();
        let (inverse_total, inverse_within) = (inverse(&within + covariance(&mean)), inverse(within));

        let chunk = |range: Range<usize>| Ok(x.subrows(range.start, range.len()).to_owned());
        let covariances = Covariances::new(&identities, width, chunk).unwrap();
        let axes = covariances.rotate(Mat::identity(width, width).as_ref());
        for emphasis in Regularisation::EMPHASES {
            let map = covariances.whitening(1.5).unwrap().apply(axes.as_ref(), emphasis);
            let expected = scaled(inverse_within.as_ref(), 1.0 + emphasis) - scaled(inverse_total.as_ref(), emphasis);
            assert!((gram(map.transpose()) - expected).norm_max() < 1e-8, "{emphasis}");
        }
    }
}
