//! Enrolled templates in one SQLite file, together with the model that made them.
//!
//! Each change is all or nothing, readers work while a writer writes, and everything that is read is checked against
//! a checksum. Templates are stored in blocks, so that a scan runs at the speed of the disk and adding a row rewrites
//! one block at most. The store knows no method: a model is bytes, and a template is a row of f32.
//!
//! ```
//! use crosspose_gallery::{Entry, Gallery};
//!
//! let folder = tempfile::tempdir()?;
//! let mut gallery = Gallery::open_or_create(&folder.path().join("people.gallery"), b"a model", 2)?;
//! gallery.add(&[Entry { identity: "ada", source: "ada.png".into(), template: &[0.5, 1.5] }])?;
//!
//! let snapshot = gallery.snapshot()?;
//! let mut seen = Vec::new();
//! snapshot.scan(|keys, templates| seen.push((keys[0], templates.to_vec())))?;
//! assert_eq!((snapshot.name(seen[0].0)?.as_str(), &seen[0].1[..]), ("ada", &[0.5, 1.5][..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod error;
mod file;
mod read;
mod write;

pub use block::identity_key;
pub use error::{Error, Problem, Result};
pub use file::{FORMAT_VERSION, Gallery};
pub use read::{Counts, Snapshot};
pub use write::{Added, Entry};
