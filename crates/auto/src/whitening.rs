//! The metric of one channel. One decomposition of the within-identity scatter serves every ridge.

use crosspose_core::{ClassSums, Result};
use crosspose_linalg::{
    Eigen, Mat, MatRef, add_product, add_scaled, gram, product, psd_factor, scale_columns, scaled, stack_rows,
};

/// Rows whose coordinates are held at once, unless one identity has more.
const CHUNK_ROWS: usize = 2048;

/// With `discriminant`, what is kept of a direction in which the training identities do not differ. Unseen ones may.
const UNSEEN_GAIN: f64 = 0.4;

/// One way to make a metric from the scatters.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Shape {
    /// Relative to the within-identity variance per training row, so that it fades as rows are added.
    pub ridge: f64,
    /// After whitening, also favour the directions in which the training identities differ.
    pub discriminant: bool,
}

impl Shape {
    /// For when there is too little data to choose.
    pub const USUAL: Self = Self { ridge: 0.2, discriminant: false };

    pub fn all() -> impl Iterator<Item = Self> {
        [0.2, 0.03, 1.2].into_iter().flat_map(|ridge| [false, true].map(|discriminant| Self { ridge, discriminant }))
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ridge {}{}", self.ridge, if self.discriminant { ", discriminant" } else { "" })
    }
}

pub(crate) struct Scatters {
    /// The principal axes of the within-identity covariance.
    pub axes: Mat<f64>,
    variances: Vec<f64>,
    /// Along `axes`: rows whose Gram matrix is the covariance of the identities' means.
    between: Mat<f64>,
    /// What a ridge of 1 adds to each variance.
    unit_shift: f64,
}

impl Scatters {
    /// Each identity's rows are consecutive in `identities`. `coordinates` gives a range of the rows, about centred.
    pub fn new(
        identities: &[usize],
        width: usize,
        coordinates: impl Fn(std::ops::Range<usize>) -> Result<Mat<f64>>,
    ) -> Result<Self> {
        let (mut within, mut means, mut classes, mut start) = (Mat::zeros(width, width), Mat::zeros(0, width), 0, 0);
        while start < identities.len() {
            let mut labels = Vec::new();
            for (label, group) in identities[start..].chunk_by(|a, b| a == b).enumerate() {
                labels.resize(labels.len() + group.len(), label);
                classes += 1;
                if labels.len() >= CHUNK_ROWS {
                    break;
                }
            }
            let x = coordinates(start..start + labels.len())?;
            let sums = ClassSums::new(x.as_ref(), &labels, labels[labels.len() - 1] + 1);
            add_scaled(
                within.as_mut(),
                1.0 / identities.len() as f64,
                sums.within(x.as_ref(), &labels, |_| 1.0).as_ref(),
            );
            means = stack_rows(&[means, sums.means()]);
            start += labels.len();
            if means.nrows() > if start < identities.len() { 8 * width } else { width } {
                means = psd_factor(gram(means.as_ref()).as_ref())?.transpose().to_owned();
            }
        }
        let Eigen { values, vectors: axes } = Eigen::symmetric(within.as_ref())?;
        let between = scaled(product(means.as_ref(), axes.as_ref()).as_ref(), (classes as f64).sqrt().recip());
        // If an identity's samples are all copies of one, the ridge still needs a scale.
        let total = values.iter().sum::<f64>().max(1e-6 * between.squared_norm_l2());
        let unit_shift = total / identities.len().min(100 * width) as f64;
        Ok(Self { axes, variances: values.iter().map(|value| value.max(0.0)).collect(), between, unit_shift })
    }

    /// Maps rows that are already along [`Self::axes`].
    pub fn reshape(&self, shape: Shape, rows: MatRef<'_, f64>) -> Result<Mat<f64>> {
        let whiten = |x| scale_columns(x, |j| (self.variances[j] + shape.ridge * self.unit_shift).sqrt().recip());
        let whitened = whiten(rows);
        if !shape.discriminant || self.between.nrows() == 0 {
            return Ok(whitened);
        }
        let between = whiten(self.between.as_ref());
        let Eigen { values, vectors } = Eigen::symmetric(gram(between.transpose()).as_ref())?.positive();
        let directions =
            product(between.transpose(), scale_columns(vectors.as_ref(), |j| values[j].sqrt().recip()).as_ref());
        // The share of a direction's variance that is due to identity, as in probabilistic LDA.
        let gain = |j: usize| (values[j] / (1.0 + values[j])).sqrt() - UNSEEN_GAIN;
        let along = scale_columns(product(whitened.as_ref(), directions.as_ref()).as_ref(), gain);
        let mut mapped = scaled(whitened.as_ref(), UNSEEN_GAIN);
        add_product(mapped.as_mut(), 1.0, along.as_ref(), directions.transpose());
        Ok(mapped)
    }
}
