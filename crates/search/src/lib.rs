//! Exact search for the nearest identities among f32 vectors.
//!
//! A Euclidean distance has one definition, [`squared_distance`], with a fixed order of operations. It is the same
//! to the last bit on every processor and in every batch, so equal rows tie exactly. [`Search`] rules most rows out
//! under a proven error bound, with a byte for each value where the processor has AVX2 and with a matrix product
//! elsewhere, and measures the rest by that definition. Every way gives the same answers.
//!
//! ```
//! use crosspose_search::{Euclidean, Rows, Search};
//!
//! let gallery = Rows::new(&[0.0, 0.0, 3.0, 4.0, 1.0, 0.0], 2);
//! let mut search = Search::new(&Euclidean, Rows::new(&[3.0, 3.0], 2), 2);
//! search.scan(gallery, &[7, 8, 7]);
//! let best = &search.finish()[0];
//! assert_eq!((best[0].identity, best[0].distance), (8, 1.0));
//! assert_eq!((best[1].identity, best[1].distance), (7, 13.0));
//! ```

#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only the x86 kernels read the compact copy"))]
mod compact;
mod distance;
mod euclidean;
mod index;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only the x86 kernels read the compact copy"))]
mod kernel;
mod search;
mod shortlist;

pub use crosspose_linalg::{CowRows, Rows, Vectors, squared_norm};
pub use distance::{Distance, distances, dot_products};
pub use euclidean::{Euclidean, squared_distance};
pub use index::Index;
pub use kernel::Kernel;
pub use search::Search;
pub use shortlist::{Neighbour, Shortlist};
