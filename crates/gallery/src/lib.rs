//! Enrolled samples, together with the model that encoded them: in one file or, with the cargo feature `postgres`, in
//! PostgreSQL with pgvector.
//!
//! Each change is all or nothing, readers work while a writer writes, and what is read is checked against a checksum.
//! The store knows no method: a model is bytes, and a template is a row of f32. Both stores give the same answers.
//!
//! ```
//! use crosspose_gallery::{Gallery, Query, SILENT, Sample, Schema};
//! use crosspose_search::{Euclidean, Rows};
//!
//! let folder = tempfile::tempdir()?;
//! let schema = Schema { model: b"a model".to_vec(), fingerprint: 1, width: 2, euclidean: true };
//! let gallery = Gallery::open_or_create(&folder.path().join("people.gallery"), &schema, &[])?;
//!
//! let mut writer = gallery.write(SILENT)?;
//! writer.add(&[Sample { identity: "ada".into(), template: vec![0.5, 1.5].into(), ..Sample::default() }])?;
//! writer.commit()?;
//!
//! let found = gallery.snapshot()?.search(&Query::new(&Euclidean, Rows::new(&[0.5, 0.5], 2), 1))?;
//! assert_eq!(found, [[("ada".to_owned(), 1.0)]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod cache;
mod entry;
mod error;
mod file;
mod format1;
mod gallery;
mod location;
#[cfg_attr(not(feature = "postgres"), path = "no_postgres.rs")]
mod postgres;
mod process;
mod progress;
mod query;
mod sample;
mod schema;
mod snapshot;
mod state;
mod store;
mod writer;

pub use error::{Error, Problem, Result};
pub use gallery::Gallery;
pub use location::{is_database, redacted, without_passwords};
pub use progress::{Progress, SILENT, Step};
pub use query::Query;
pub use sample::{Added, Counts, Sample};
pub use schema::Schema;
pub use snapshot::Snapshot;
pub use state::Revision;
pub use writer::Writer;

/// The version of the layout that both stores write. Every earlier one is read.
pub const FORMAT_VERSION: i32 = 2;
