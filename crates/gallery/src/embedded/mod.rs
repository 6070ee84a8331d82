//! The store in one SQLite file. Templates are kept in blocks, so that a scan runs at the speed of the disk and adding
//! a row rewrites one block at most.

mod block;
mod file;
mod transaction;

use rusqlite::ErrorCode;

pub(crate) use self::file::{admit, create, open};
use crate::error::Problem;

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::NotAGallery,
            // The statements are fixed, so a missing table, row or column type can only come from the file.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => Self::Damaged(error.to_string()),
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
                Self::Store(format!("{error}; is the disk full?"))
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
