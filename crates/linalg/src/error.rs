//! Why a decomposition can fail.

use faer::MatRef;

/// Why a decomposition gave no result.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input holds NaN or an infinity.
    #[error("a matrix holds a value that is not finite; rescale the features")]
    NotFinite,
    /// An iteration did not settle.
    #[error("the {0} did not converge; rescale the features")]
    NoConvergence(&'static str),
    /// A matrix that must be inverted is singular.
    #[error("a covariance matrix is singular; raise the ridge")]
    Singular,
    /// Two subspaces differ in shape.
    #[error("subspaces must have one shape, but one is {0:?} and the other {1:?}")]
    SubspaceShapes((usize, usize), (usize, usize)),
    /// A basis does not have orthonormal columns.
    #[error("a subspace needs orthonormal columns, but their products are off by {0:.1e}")]
    NotOrthonormal(f64),
}

/// The result of a checked decomposition.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) fn require_finite(a: MatRef<'_, f64>) -> Result<()> {
    if a.is_all_finite() { Ok(()) } else { Err(Error::NotFinite) }
}
