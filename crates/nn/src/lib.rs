//! Runs neural networks on a CPU. It knows no image format: values go in, and values come out.
//!
//! A network is known by the SHA-256 of its weights. [`Weights`] finds them among the user's files, or for the
//! [`PUBLISHED`] networks on the Hugging Face hub. [`Dinov2`] and [`Onnx`] run them. The cargo feature
//! `download` adds the hub's client, and `onnx` adds ONNX.
//!
//! ```no_run
//! use std::ops::ControlFlow;
//!
//! use crosspose_nn::{DINOV2_SMALL, Dinov2, Request, Weights};
//!
//! let file = Weights::default().read(Request::new(DINOV2_SMALL.sha256), &|_, _| ControlFlow::Continue(()))?;
//! let grey = vec![0.0; Dinov2::SIDE * Dinov2::SIDE * 3];
//! assert_eq!(Dinov2::load(&file)?.class_token(&grey).len(), Dinov2::WIDTH);
//! # Ok::<(), crosspose_nn::Error>(())
//! ```

#[cfg(feature = "onnx")]
mod cnn;
mod dense;
mod dinov2;
#[cfg(feature = "download")]
mod download;
mod error;
mod file;
mod hub;
mod onnx;
mod published;
mod weights;

pub use dense::{Dense, Kernel};
pub use dinov2::Dinov2;
#[cfg(feature = "download")]
pub use download::download;
pub use error::{DownloadError, Error, OnnxError, Result};
pub use file::WeightsFile;
pub use hub::Hub;
pub use onnx::{InputLayout, Onnx, OnnxSelection, WriteRow};
pub use published::{DINOV2_SMALL, PUBLISHED, Published, SFACE, YUNET};
pub use weights::{Found, Request, Weights};

/// Is told the bytes of a download that have arrived and those expected, or 0 if that is not known. It is called at
/// least ten times a second, also while nothing arrives, and cancels the download by returning `Break`.
pub type Progress<'a> = &'a dyn Fn(u64, u64) -> std::ops::ControlFlow<()>;
