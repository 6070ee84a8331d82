use std::path::PathBuf;

use rusqlite::ErrorCode;

use crate::file::FORMAT_VERSION;

/// Why a gallery cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", file.display())]
pub struct Error {
    /// The gallery.
    pub file: PathBuf,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a gallery, or with what was asked of it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Problem {
    #[error("there is no gallery here; create one with enroll and --model")]
    Missing,
    #[error("this is not a crosspose gallery")]
    NotAGallery,
    #[error(
        "this gallery has format version {0}, but this crosspose reads version {FORMAT_VERSION}; upgrade crosspose"
    )]
    NewerVersion(i32),
    #[error("this gallery was made with another model; leave out --model to use its own, or enrol into a new gallery")]
    OtherModel,
    #[error("the gallery is damaged ({0}); restore it from a backup, or enrol into a new one")]
    Damaged(String),
    #[error("no identity \"{0}\" is enrolled, so nothing was removed")]
    UnknownIdentity(String),
    #[error("the identities \"{0}\" and \"{1}\" have the same 64-bit key; rename one")]
    KeyCollision(String, String),
    #[error("a template must be {0} finite values")]
    BadTemplate(usize),
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Store(rusqlite::Error),
}

/// The result of using a gallery.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) type Outcome<T> = std::result::Result<T, Problem>;

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::NotAGallery,
            // The statements are fixed, so a missing table, row or column type can only come from the file.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::Unknown) | None => Self::Damaged(error.to_string()),
            _ => Self::Store(error),
        }
    }
}

impl From<rusqlite::types::FromSqlError> for Problem {
    fn from(error: rusqlite::types::FromSqlError) -> Self {
        Self::Damaged(error.to_string())
    }
}
