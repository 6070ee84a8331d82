//! Checked decompositions, PCA and the geometry of subspaces, on [faer](https://docs.rs/faer). Also the
//! plain f32 containers, [`Rows`] and [`Vectors`], that features and templates travel in.
//!
//! Rows are samples, and a subspace is a matrix with orthonormal columns. The API is concrete, so that faer's
//! generics compile once, here. Mismatched shapes are a caller's bug and panic; bad values are an [`Error`].
//!
//! ```
//! use crosspose_linalg::{Geodesic, mat};
//!
//! let (x_axis, y_axis) = (mat![[1.0], [0.0]], mat![[0.0], [1.0]]);
//! let flow = Geodesic::new(x_axis.as_ref(), y_axis.as_ref())?;
//! assert!((flow.angles()[0].to_degrees() - 90.0).abs() < 1e-12);
//! assert!((flow.at(0.5)[(0, 0)] - 0.5f64.sqrt()).abs() < 1e-12);
//! # Ok::<(), crosspose_linalg::Error>(())
//! ```

mod cholesky;
mod eigen;
mod error;
mod lanczos;
mod low_rank;
mod matrix;
mod pca;
mod product;
mod rows;
mod slice;
mod subspace;
mod svd;
mod tabulate;

pub use cholesky::Cholesky;
pub use eigen::{Eigen, psd_factor};
pub use error::{Error, Result};
pub use faer::{Mat, MatMut, MatRef, mat};
pub use low_rank::{Span, low_rank_factor};
pub use matrix::{
    add_ridge, add_scaled, centred, column_means, dot, gather_rows, join_columns, scale_columns, scaled, stack_rows,
    trace,
};
pub use pca::Pca;
pub use product::{add_product, congruence, gram, gram_of, product, product_f32};
pub use rows::{CowRows, Rows, Vectors};
pub use slice::{axpy, round_to_low_bits, squared_norm, sum_lanes};
pub use subspace::{Geodesic, align, orthonormal_basis, principal_angles};
pub use svd::Svd;
pub use tabulate::tabulate;
