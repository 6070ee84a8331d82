//! The files that people bring: manifests, folders of images, vector files, landmark files, lists of pairs, score
//! files and the public data sets. Also a rendered set, for when they bring none.
//!
//! A file is read right, or an error says why not. Where it could be read in two ways, the error names the field of
//! [`ReadOptions`] that settles it. Nothing here decodes an image or knows a method.
//!
//! | Cargo feature | Adds |
//! |---|---|
//! | `workbooks` | Excel and OpenDocument workbooks, wherever a CSV file is read |
//! | `hdf5` | Vectors in HDF5 files and MATLAB's version 7.3 |
//! | `parquet` | Vectors in Parquet files |
//!
//! ```
//! use crosspose_dataset::{Listing, Pose};
//!
//! let folder = tempfile::tempdir()?;
//! let manifest = folder.path().join("people.csv");
//! std::fs::write(&manifest, "Path;Identity;Pose\r\nada.png;007;22,5\r\n")?;
//!
//! let listing = Listing::open(&[manifest])?;
//! let record = &listing.records()[0];
//! assert_eq!(record.identity.as_deref(), Some("007"));
//! assert_eq!(record.pose, Some(Pose::Degrees(22.5)));
//! assert_eq!(listing.image_path(0), Some(folder.path().join("ada.png")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arrays;
mod error;
mod folder;
mod headings;
mod landmarks;
pub mod layouts;
mod limits;
mod listing;
mod manifest;
mod media;
mod names;
mod options;
mod pairs;
mod paths;
mod pattern;
mod pose;
mod record;
pub mod render;
mod scores;
mod table;
mod text;
mod vectors;

pub use arrays::{NpyWriter, write_npy};
pub use error::{Error, Place, Result};
pub use landmarks::{landmarks_to_pixels, read_landmarks};
pub use limits::{MAX_VALUES, MAX_WIDTH, require_memory};
pub use listing::{Listing, is_vector_file};
pub use manifest::write_manifest;
pub use media::is_image;
pub use names::{canonical_name, escape_cell, unescape_cell};
pub use options::{ColumnRole, Orientation, ReadOptions, Role, ScoreKind};
pub use pairs::{Pair, is_pair_list, read_pairs};
pub use pose::{Pose, PoseNames};
pub use record::{Record, Region, Split};
pub use scores::{Comparison, ScoreFile, Search};
pub use text::extension;
pub use vectors::{VectorFile, VectorStream};
