//! The store in one file.
//!
//! SQLite arranges the tables, but never touches the file system. Its journals lie in side files that are found by
//! name, and its locks belong to the process, so neither survives a fork, a rename or a read-only folder. Instead each
//! transaction opens the file anew and gives SQLite its [`pages`], whose [`log`] lies inside the file itself.

mod block;
mod handle;
mod header;
mod index;
mod locks;
mod log;
mod pages;
mod store;
mod transaction;
mod vfs;
mod wal;

use rusqlite::ErrorCode;

pub(crate) use self::store::store_at;
use crate::error::Problem;

/// The size of SQLite's pages, in every format.
const PAGE_SIZE: usize = 16_384;

/// The offset of a page in the file. Pages are counted from 0.
fn offset_of(page: u64) -> u64 {
    page * PAGE_SIZE as u64
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::NotAGallery,
            Some(ErrorCode::SystemIoFailure) => vfs::take_failure().unwrap_or(Self::Store(error.to_string())),
            // The statements are fixed, so a missing table, row or column type can only come from the file.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::ConstraintViolation | ErrorCode::Unknown) | None => {
                Self::Damaged(error.to_string())
            }
            _ => Self::Store(error.to_string()),
        }
    }
}

impl From<rusqlite::types::FromSqlError> for Problem {
    fn from(error: rusqlite::types::FromSqlError) -> Self {
        Self::Damaged(error.to_string())
    }
}
