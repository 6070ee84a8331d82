//! The two covariances that both methods compare, and their ridge.

use crosspose_core::{Error, PairScatter, Result, require_non_negative};
use crosspose_linalg::{Mat, scaled, trace};

/// A ridge, relative to the mean matched variance, that shrinks as samples come to outnumber features.
///
/// The factor was chosen by holding out identities from the training rows of two face and object sets, on pixels and
/// on network features; anything from a third of it to three times it did about as well.
pub fn default_ridge(samples: usize, features: usize) -> f64 {
    (0.3 * features as f64 / samples as f64).max(0.01)
}

/// The covariances of the differences of matched pairs and of mismatched pairs.
pub(crate) struct Covariances {
    pub matched: Mat<f64>,
    pub mismatched: Mat<f64>,
    /// The ridge in absolute terms, which is yet to be added to the diagonal of both.
    pub shift: f64,
}

impl Covariances {
    /// Averages the pair scatter. `ridge` is relative to the matched variance, averaged over `features` directions.
    pub fn new(scatter: &PairScatter, ridge: f64, features: usize) -> Result<Self> {
        require_non_negative("ridge", ridge)?;
        if scatter.matched_pairs < 1.0 {
            return Err(Error::NoMatchedPairs);
        }
        if scatter.mismatched_pairs < 1.0 {
            return Err(Error::TooFewIdentities(1));
        }
        let matched = scaled(scatter.matched.as_ref(), scatter.matched_pairs.recip());
        let mismatched = scaled(scatter.mismatched.as_ref(), scatter.mismatched_pairs.recip());
        // If every matched pair is a duplicate, the ridge still needs a scale.
        let variance = trace(matched.as_ref()).max(1e-8 * trace(mismatched.as_ref()));
        if variance <= 0.0 {
            return Err(Error::NoVariation { pose: None });
        }
        Ok(Self { matched, mismatched, shift: ridge * variance / features as f64 })
    }
}
