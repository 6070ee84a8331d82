//! What can go wrong with a gallery.

use std::path::Path;

use crate::FORMAT_VERSION;
use crate::location::redacted;

/// Why a gallery cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{location}: {problem}")]
pub struct Error {
    /// The gallery's file, or its URL without the password.
    pub location: String,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a gallery, or with what was asked of it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Problem {
    #[error("there is no gallery here")]
    Missing,
    #[error("there is a gallery here already")]
    Exists,
    #[error("this is not a crosspose gallery, or its start is damaged")]
    NotAGallery,
    #[error(
        "this gallery has format version {0}, but this crosspose reads up to version {FORMAT_VERSION}; upgrade \
         crosspose"
    )]
    NewerVersion(i32),
    #[error("this gallery was made with another model")]
    OtherModel,
    #[error("the gallery is damaged ({0}); restore it from a backup, or enrol into a new one")]
    Damaged(String),
    #[error("no identity \"{0}\" is enrolled, so nothing was changed")]
    UnknownIdentity(String),
    #[error("there is no sample {0}, so nothing was changed")]
    UnknownSample(u64),
    #[error("the identities \"{0}\" and \"{1}\" have the same 64-bit key; rename one")]
    KeyCollision(String, String),
    #[error("a template must be {0} finite values")]
    BadTemplate(usize),
    #[error("a sample's features, box and pose must be finite")]
    BadSample,
    #[error("another file took this gallery's place during the change, so nothing was changed; try again")]
    Replaced,
    #[error("an earlier step of this change failed, so nothing was changed")]
    Aborted,
    #[error("this snapshot or change belongs to the process from which this one was forked")]
    Forked,
    #[error("the change is made, but what it removed is not yet erased ({0}); repeat the removal to erase it")]
    NotErased(String),
    #[error("this gallery has no index for an approximate search; build one, or search exactly")]
    NoIndex,
    #[error("the URL has the key \"{0}\", which crosspose does not know or does not support")]
    UnknownKey(String),
    /// A database's URL, or a variable or file that completes it, cannot be used for the given reason.
    #[error("{0}")]
    BadUrl(String),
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

/// A result whose error does not yet name the gallery.
pub(crate) type StoreResult<T> = std::result::Result<T, Problem>;

/// Names the gallery in an error.
pub(crate) trait WithContext<T> {
    fn with_context(self, location: &Path) -> Result<T>;
}

impl<T> WithContext<T> for StoreResult<T> {
    fn with_context(self, location: &Path) -> Result<T> {
        self.map_err(|problem| Error { location: redacted(location), problem })
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Self::damaged("it is cut short"),
            _ => Self::Store(error.to_string()),
        }
    }
}

impl Problem {
    pub(crate) fn damaged(reason: &str) -> Self {
        Self::Damaged(reason.into())
    }

    pub(crate) fn lost_name() -> Self {
        Self::damaged("an identity's name is lost")
    }

    pub(crate) fn lost_template() -> Self {
        Self::damaged("a sample's template is lost")
    }
}

/// Fails unless a scan found as many samples as the gallery says that it holds.
pub(crate) fn require_total(expected: usize, found: usize) -> StoreResult<()> {
    if found != expected {
        return Err(Problem::Damaged(format!("it should hold {expected} samples, but {found} were found")));
    }
    Ok(())
}
