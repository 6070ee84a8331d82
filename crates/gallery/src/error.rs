use std::path::Path;

use crate::place::shown;
use crate::store::FORMAT_VERSION;

/// Why a gallery cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct Error {
    /// The gallery's file, or its URL without the password.
    pub place: String,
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
    #[error("there is a gallery here already")]
    Exists,
    #[error("this is not a crosspose gallery, or its start is damaged")]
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
    /// This store cannot do that, for the given reason.
    #[error("{0}")]
    Unsupported(String),
    #[error("the connection to the database failed or was lost ({0})")]
    Connection(String),
    /// What the file system or the database said.
    #[error("{0}")]
    Store(String),
    #[error("cancelled")]
    Cancelled,
}

/// The result of using a gallery.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) type Outcome<T> = std::result::Result<T, Problem>;

pub(crate) fn blame<T>(place: &Path, outcome: Outcome<T>) -> Result<T> {
    outcome.map_err(|problem| Error { place: shown(place), problem })
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self::Store(error.to_string())
    }
}

impl Problem {
    pub(crate) fn lost_name() -> Self {
        Self::Damaged("an identity's name is lost".into())
    }
}
