//! What an evaluation finds.

use crosspose_eval::{Mistake, Summary};
use serde::Serialize;

use crate::method::Method;

/// Results for each method.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Evaluation {
    /// One for each method that ran, in the order asked for.
    pub results: Vec<Summary>,
    /// The size of an identification protocol. None for pairs and for imported scores.
    pub protocol: Option<Sizes>,
    /// The size of a list of pairs. None for other protocols.
    pub pairs: Option<PairCounts>,
    /// The methods that the input does not allow, where all were asked for.
    pub skipped: Vec<Skipped>,
    /// What a reader should know of the protocol.
    pub notes: Vec<String>,
    /// The first method's worst mistakes in the first split.
    #[serde(skip)]
    pub mistakes: Vec<Mistake>,
}

/// The size of a protocol: of its first split, where there are several.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Sizes {
    /// The number of splits.
    pub splits: usize,
    /// The number of training samples.
    pub train: usize,
    /// The number of enrolled samples.
    pub gallery: usize,
    /// The number of probes.
    pub probes: usize,
    /// The number of enrolled identities.
    pub gallery_identities: usize,
    /// The number of test identities that also train.
    pub shared_identities: usize,
}

/// The size of a list of pairs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct PairCounts {
    /// The number of folds.
    pub folds: usize,
    /// The number of pairs that show one identity.
    pub genuine: usize,
    /// The number of pairs that show two.
    pub impostor: usize,
}

/// A method that could not be run on an input.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// The method.
    pub method: Method,
    /// The message of the error that stopped it.
    pub reason: String,
}
