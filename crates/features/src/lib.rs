//! Image in, vector out: faces, pixels, SIFT, depth, pooled patches and neural backbones.
//!
//! A [`Recipe`] says what to compute and is stored with a model. An [`Extractor`] loads whatever weights the recipe
//! needs and computes it. The cargo feature `dinov2` lets DINOv2's weights be downloaded, and `onnx` adds ONNX networks
//! and faces.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use crosspose_features::{Extractor, Image, Recipe, RecipeOptions, Subject};
//!
//! let recipe = Recipe::new("pixels+sift", &RecipeOptions::default(), &[], None)?;
//! let extractor = Extractor::new(&recipe, None, &|_, _| ControlFlow::Continue(()))?;
//! let image = Image::from(image::DynamicImage::new_rgb8(640, 480));
//! assert_eq!(extractor.extract(&Subject::whole(&image))?.len(), 32 * 32 + 25 * 128);
//! # Ok::<(), crosspose_features::Error>(())
//! ```
//!
//! Faces take three steps, each of which can be used alone:
//!
//! ```no_run
//! use std::ops::ControlFlow;
//!
//! use crosspose_features::{Aligner, Detector, Embedder, Image, Weights};
//!
//! let progress = |_, _| ControlFlow::Continue(());
//! let detector = Detector::load(&Weights::default(), &progress)?;
//! let embedder = Embedder::load(&Weights::default(), &progress)?;
//! let image = Image::open("party.jpg")?;
//! for face in detector.detect(&image)? {
//!     let aligned = Aligner::default().align(&image, &face.landmarks)?;
//!     println!("{:?}: {:?}", face.bounds, embedder.embed_aligned(&aligned)?);
//! }
//! # Ok::<(), crosspose_features::Error>(())
//! ```

mod align;
mod decode;
mod depth;
mod dinov2;
mod error;
mod extractor;
mod face;
mod fcprf;
mod geometry;
mod group;
mod illumination;
mod image;
mod network;
mod onnx;
mod options;
mod part;
mod plane;
mod recipe;
mod resize;
mod sift;
mod subject;
mod warp;

#[cfg(feature = "download")]
pub use crosspose_nn::download;
pub use crosspose_nn::{DownloadError, Error as NetworkError, OnnxError, Progress, Weights};

pub use self::decode::{MAX_PIXELS, MAX_SIDE};
pub use self::dinov2::Pooling;
pub use self::error::{DecodeError, Error, Result};
pub use self::extractor::Extractor;
pub use self::face::{Aligner, Detector, Embedder, Face};
pub use self::geometry::Point;
pub use self::group::Group;
pub use self::image::Image;
pub use self::onnx::OnnxOptions;
pub use self::options::RecipeOptions;
pub use self::part::Part;
pub use self::plane::Plane;
pub use self::recipe::{DetectorWeights, Recipe};
pub use self::resize::Filter;
pub use self::sift::sift;
pub use self::subject::{Resolution, Subject};
