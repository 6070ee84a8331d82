//! Image in, vector out: pixels, SIFT, depth, pooled patches and neural backbones.
//!
//! A [`Recipe`] says what to compute and is stored with a model. An [`Extractor`] loads whatever weights the recipe
//! needs and computes it. The cargo features `dinov2` and `onnx` add the backbones.
//!
//! ```
//! use crosspose_features::{Extractor, Picture, Recipe, RecipeOptions, Subject};
//!
//! let recipe = Recipe::new("pixels+sift", &RecipeOptions::default(), &[])?;
//! let extractor = Extractor::new(&recipe, None, &|_, _| {})?;
//! let picture = Picture::from(image::DynamicImage::new_rgb8(640, 480));
//! assert_eq!(extractor.extract(&Subject::whole(&picture))?.len(), 32 * 32 + 25 * 128);
//! # Ok::<(), crosspose_features::Error>(())
//! ```

mod align;
mod decode;
mod depth;
#[cfg(feature = "dinov2")]
mod dinov2;
#[cfg(feature = "download")]
mod download;
mod error;
mod extractor;
mod fcprf;
mod illumination;
mod layout;
#[cfg(feature = "onnx")]
mod onnx;
mod picture;
mod plane;
mod recipe;
mod sift;
mod weights;

pub use decode::MAX_PIXELS;
#[cfg(feature = "download")]
pub use download::download;
pub use error::{Error, Result};
pub use extractor::{Extractor, Subject};
pub use layout::Group;
pub use picture::{Filter, Picture};
pub use plane::Plane;
pub use recipe::{Network, Part, Pooling, Recipe, RecipeOptions};
pub use sift::sift;

/// A position `[x, y]` in pixels, with `[0, 0]` the centre of the top left pixel.
pub type Point = [f64; 2];
