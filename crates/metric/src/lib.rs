//! Mahalanobis metrics from the statistics of matched and mismatched pairs: [`Kissme`] and [`Xqda`].
//!
//! Both are closed forms, sum over all pairs in time linear in the samples, and end as one linear map.
//!
//! ```
//! use crosspose_core::{Fit, Matcher, Rows, Samples, Side, TrainingSet, mat};
//! use crosspose_metric::Kissme;
//!
//! // The first feature tells identities apart; the second is a large nuisance.
//! let samples = mat![[0.0, -9.0], [0.1, 9.0], [4.0, 9.0], [4.1, -9.0], [8.0, -9.0], [8.1, 9.0]];
//! let data = TrainingSet::new(samples.as_ref(), ["a", "a", "b", "b", "c", "c"])?;
//! let model = Kissme::default().fit(&data)?.model;
//!
//! let gallery = model.encode(Side::Gallery, Samples::new(Rows::new(&[1.0, 9.0, 5.0, -9.0], 2)))?;
//! let probe = model.encode(Side::Probe, Samples::new(Rows::new(&[1.0, -9.0], 2)))?;
//! let distances = model.distances(&probe, &gallery)?;
//! assert!(distances.row(0)[0] < distances.row(0)[1]);
//! # Ok::<(), crosspose_core::Error>(())
//! ```

mod covariances;
mod kissme;
mod xqda;

pub use covariances::default_ridge;
pub use kissme::{Kissme, kissme_factor};
pub use xqda::Xqda;
