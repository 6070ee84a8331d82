//! Enrolled templates, together with the model that made them: in one SQLite file or, with the cargo feature
//! `postgres`, in PostgreSQL with pgvector.
//!
//! Each change is all or nothing, readers work while a writer writes, and what is read is checked against a checksum.
//! The store knows no method: a model is bytes, and a template is a row of f32. Both stores give the same answers.
//!
//! ```
//! use crosspose_gallery::{Design, Entry, Gallery, Query};
//! use crosspose_search::{Euclidean, Rows};
//!
//! let folder = tempfile::tempdir()?;
//! let design = Design { model: b"a model".to_vec(), width: 2, euclidean: true };
//! let mut gallery = Gallery::open_or_create(&folder.path().join("people.gallery"), &design)?;
//! gallery.add(&[Entry { identity: "ada", source: "ada.png".into(), template: &[0.5, 1.5] }])?;
//!
//! let found = gallery.snapshot()?.search(&Query::new(&Euclidean, Rows::new(&[0.5, 0.5], 2), 1))?;
//! assert_eq!(found, [[("ada".to_owned(), 1.0)]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod embedded;
mod error;
mod gallery;
mod place;
#[cfg_attr(not(feature = "postgres"), path = "no_postgres.rs")]
mod postgres;
mod snapshot;
mod store;

pub use error::{Error, Problem, Result};
pub use gallery::{Added, Gallery};
pub use place::{is_database, shown, without_passwords};
pub use snapshot::{Counts, Snapshot};
pub use store::{Design, Entry, FORMAT_VERSION, Progress, Query};
