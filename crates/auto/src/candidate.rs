//! The channels that `auto` tries, and how each is fitted to a set of rows.

use crosspose_core::{Result, Rows, Vectors};
use crosspose_linalg::{Mat, column_means};

use crate::basis::Basis;
use crate::channel::{Channel, Descriptor};
use crate::whitening::{Covariances, Regularisation};

/// Below this variance, unit vectors differ by little more than rounding, and their cosine is no use.
const LEAST_ANGULAR_VARIANCE: f64 = 1e-3;

/// How a channel compares its descriptors.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Metric {
    /// By their cosine, with nothing learned. `scale` brings the mean distance to that of the learned channels.
    Cosine { scale: f32 },
    /// By their cosine after whitening.
    Whitened,
    /// By their cosine after whitening, in the feature space of an RBF kernel.
    Kernel,
}

impl Metric {
    /// The plain cosine of descriptors like `sample`. None if they all point the same way.
    pub fn cosine(mut sample: Vectors) -> Option<Self> {
        sample.scale_to_unit_length();
        let unit = sample.rows().to_f64();
        let squared_mean: f64 = column_means(unit.as_ref()).iter().map(|mean| mean * mean).sum();
        let variance = unit.squared_norm_l2() / sample.len() as f64 - squared_mean;
        (variance > LEAST_ANGULAR_VARIANCE).then(|| Self::Cosine { scale: variance.recip() as f32 })
    }

    /// Whether nothing is learned.
    pub fn is_cosine(self) -> bool {
        matches!(self, Self::Cosine { .. })
    }

    /// The factor on the squared distance between a channel's unit vectors.
    pub fn scale(self) -> f32 {
        match self {
            Self::Cosine { scale } => scale,
            Self::Whitened | Self::Kernel => 1.0,
        }
    }
}

/// A channel that has not been fitted.
#[derive(Debug, Clone)]
pub(crate) struct Candidate {
    pub name: String,
    pub descriptor: Descriptor,
    pub metric: Metric,
}

/// All that a candidate learns from its training rows before its settings are chosen.
pub(crate) enum Statistics {
    /// For the plain cosine, a sample of the descriptors.
    Sample(Vectors),
    /// For a learned metric, its coordinates and the covariances in them.
    Decomposed(Basis, Box<Covariances>),
}

impl Candidate {
    /// Learns from rows with these `identities`, in at most `dimension` directions. `descriptors` gives the descriptors
    /// of some of the rows. None if they do not vary.
    pub fn learn(
        &self,
        identities: &[usize],
        dimension: usize,
        descriptors: impl Fn(&[usize]) -> Result<Vectors>,
    ) -> Result<Option<Statistics>> {
        let sample = descriptors(&Basis::sample(identities.len(), dimension))?;
        if self.metric.is_cosine() {
            return Ok(Some(Statistics::Sample(sample)));
        }
        let Some(basis) = Basis::fit(sample.rows(), self.metric == Metric::Kernel, dimension)? else { return Ok(None) };
        let covariances = Covariances::new(identities, basis.spanned, |range| {
            basis.spanned_coordinates(descriptors(&range.collect::<Vec<_>>())?.rows())
        })?;
        Ok(Some(Statistics::Decomposed(basis.completed(dimension), Box::new(covariances))))
    }

    /// The descriptors of some `rows` of `features`.
    pub fn describe(&self, features: Rows<'_>, rows: &[usize]) -> Vectors {
        self.descriptor.apply(features.select(rows).rows())
    }
}

impl Statistics {
    /// The most values that the channel can have.
    pub fn capacity(&self) -> usize {
        match self {
            Self::Sample(sample) => sample.width(),
            Self::Decomposed(basis, _) => basis.dimension(),
        }
    }

    /// The channel of `width` values that reads `descriptor`.
    pub fn into_channel(self, descriptor: Descriptor, regularisation: Regularisation, width: usize) -> Result<Channel> {
        let identity = |basis: &Basis| Mat::identity(basis.dimension(), basis.dimension());
        let (map, basis) = match self {
            Self::Sample(sample) => {
                let basis = Basis::about_origin(sample.rows(), width)?;
                (identity(&basis), basis)
            }
            Self::Decomposed(basis, covariances) => {
                let whitening = covariances.whitening(regularisation.ridge)?;
                let rotation = covariances.rotate(identity(&basis).as_ref());
                let whitened = whitening.apply(rotation.as_ref(), regularisation.emphasis);
                (whitening.reduce(whitened.as_ref(), width)?, basis)
            }
        };
        Channel::new(descriptor, basis, map.as_ref())
    }
}
