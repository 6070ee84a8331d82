use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

/// A file, and a row of it where that applies. Rows count from 1, as a spreadsheet or an editor shows them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The file.
    pub file: PathBuf,
    /// The row.
    pub row: Option<u64>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.row.map_or(Ok(()), |row| write!(f, ", row {row}"))
    }
}

/// Why a file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file cannot be read or written.
    #[error("{}: {cause}", file.display())]
    Io {
        /// The file.
        file: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Its content is wrong or ambiguous.
    #[error("{place}: {problem}")]
    Invalid {
        /// Where.
        place: Place,
        /// The cause, and the mend.
        problem: String,
    },
}

/// The result of reading a file.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Turns a system error into one that names `file`.
    pub fn io(file: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { file: file.to_owned(), cause }
    }

    /// A problem with a whole file.
    pub fn invalid(file: &Path, problem: impl fmt::Display) -> Self {
        Place::file(file).invalid(problem)
    }

    pub(crate) fn at_row(file: &Path, row: u64, problem: impl fmt::Display) -> Self {
        Place { file: file.to_owned(), row: Some(row) }.invalid(problem)
    }
}

impl Place {
    /// A whole file.
    pub fn file(file: &Path) -> Self {
        Self { file: file.to_owned(), row: None }
    }

    /// A problem here.
    pub fn invalid(self, problem: impl fmt::Display) -> Error {
        Error::Invalid { place: self, problem: problem.to_string() }
    }
}
