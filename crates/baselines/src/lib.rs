//! The methods that the ADPR and AAM papers compare with, each written from its formulas.
//!
//! | Learns | Methods |
//! |---|---|
//! | One map for every pose | [`Pca`], [`Flda`], [`Mds`] |
//! | A map for each pose | [`Cca`], [`Pls`], [`Cdef`], [`Gma`], [`Mvda`] |
//! | Sparse codes for frontal and other samples | [`Scdl`], [`Cfdl`] |
//! | A subspace for each sample | [`Dpfd`] |
//!
//! KISSME and XQDA are in `crosspose-metric`.
//!
//! ```
//! use crosspose_baselines::Cca;
//! use crosspose_core::{Fit, Mat, Matcher, Rows, Samples, Side, TrainingSet};
//!
//! // Turning the head swaps the two features.
//! let view = |who: f64, turned: bool| if turned { [who.cos(), who.sin()] } else { [who.sin(), who.cos()] };
//! let samples = Mat::from_fn(24, 2, |i, j| view((i / 2) as f64, i % 2 == 1)[j]);
//! let data = TrainingSet::new(samples.as_ref(), (0..24).map(|i| i / 2))?.with_poses(&[0.0, 45.0].repeat(12))?;
//! let model = Cca::default().fit(&data)?.model;
//!
//! let (enrolled, seen) = ([0.6, 0.8, 0.8, 0.6], [0.8, 0.6]);
//! let gallery = model.encode(Side::Gallery, Samples::new(Rows::new(&enrolled, 2)).with_poses(&[Some(0.0); 2])?)?;
//! let probe = model.encode(Side::Probe, Samples::new(Rows::new(&seen, 2)).with_poses(&[Some(45.0)])?)?;
//! let distances = model.distances(&probe, &gallery)?;
//! assert!(distances.row(0)[0] < distances.row(0)[1]);
//! # Ok::<(), crosspose_core::Error>(())
//! ```

mod cca;
mod cdef;
mod dictionary;
mod dpfd;
mod flda;
mod frontal;
mod gma;
mod mds;
mod multiview;
mod mvda;
mod pca;
mod pls;

pub use cca::Cca;
pub use cdef::Cdef;
pub use dictionary::{Cfdl, DictionaryModel, Scdl, SparseCoding};
pub use dpfd::{Dpfd, DpfdModel};
pub use flda::Flda;
pub use gma::Gma;
pub use mds::Mds;
pub use multiview::Multiview;
pub use mvda::Mvda;
pub use pca::Pca;
pub use pls::Pls;
