use std::path::{Path, PathBuf};

/// Why features cannot be computed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An image or a file of weights cannot be used.
    #[error("{}: {problem}", file.display())]
    File {
        /// The file.
        file: PathBuf,
        /// The cause, and the mend.
        problem: String,
    },
    /// A sample's box, landmarks or pixels do not suit the recipe.
    #[error("{0}")]
    Subject(String),
    /// The recipe is not valid.
    #[error("{0}")]
    Recipe(String),
    /// A download failed.
    #[error("cannot download {url}: {problem}")]
    Download {
        /// What was asked for.
        url: String,
        /// The cause, and the mend.
        problem: String,
    },
}

/// The result of computing features.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn file(file: &Path, problem: impl std::fmt::Display) -> Self {
        Self::File { file: file.to_owned(), problem: problem.to_string() }
    }
}
