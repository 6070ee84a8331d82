//! The files that people bring: manifests, folders of images, vector files, landmark files and the public data
//! sets. Also a rendered set, for when they bring none.
//!
//! Nothing here decodes an image or knows a method.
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

mod error;
mod folder;
mod landmarks;
pub mod layouts;
mod listing;
mod manifest;
mod pose;
mod record;
pub mod render;
mod scores;
mod table;
mod text;
mod vectors;

pub use error::{Error, Place, Result};
pub use folder::is_image;
pub use landmarks::read_landmarks;
pub use listing::Listing;
pub use manifest::write_manifest;
pub use pose::{Pose, PoseNames};
pub use record::{Record, Region, Split};
pub use scores::read_labelled_scores;
pub use table::{Table, TableRow};
pub use text::extension;
pub use vectors::{MAX_VALUES, NpyWriter, Orientation, VectorFile, VectorOptions, write_npy};
