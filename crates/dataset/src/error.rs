use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

/// A file, and a row of it where that applies. Rows count from 1, as a spreadsheet or an editor shows them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The file.
    pub file: PathBuf,
    /// The row, unless the whole file is meant.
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
        /// The operating system's error.
        cause: io::Error,
    },
    /// The file's content is wrong.
    #[error("{place}: {problem}")]
    Invalid {
        /// The file and row at fault.
        place: Place,
        /// The cause, and how to mend it.
        problem: String,
    },
    /// The file can be read in more than one way, and an option must say which.
    #[error("{place}: {problem}")]
    Ambiguous {
        /// The file and row in doubt.
        place: Place,
        /// The field of [`ReadOptions`](crate::ReadOptions) that settles it.
        option: &'static str,
        /// What is in doubt, and how to use that option.
        problem: String,
    },
    /// The file is past a limit, or needs more memory than the process can have.
    #[error("{}: {problem}", file.display())]
    TooLarge {
        /// The file.
        file: PathBuf,
        /// Its size, and the limit.
        problem: String,
    },
}

/// The result of reading a file.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Returns a function that turns a system error into one that names `file`.
    pub fn io(file: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { file: file.to_owned(), cause }
    }

    /// An [`Error::Invalid`] about a whole file.
    pub fn invalid(file: &Path, problem: impl fmt::Display) -> Self {
        Place::file(file).invalid(problem)
    }

    pub(crate) fn at_row(file: &Path, row: u64, problem: impl fmt::Display) -> Self {
        Place::row(file, row).invalid(problem)
    }

    pub(crate) fn ambiguous(file: &Path, option: &'static str, problem: impl fmt::Display) -> Self {
        Place::file(file).ambiguous(option, problem)
    }
}

impl Place {
    /// The place that is a whole file.
    pub fn file(file: &Path) -> Self {
        Self { file: file.to_owned(), row: None }
    }

    pub(crate) fn row(file: &Path, row: u64) -> Self {
        Self { file: file.to_owned(), row: Some(row) }
    }

    /// An [`Error::Invalid`] at this place.
    pub fn invalid(self, problem: impl fmt::Display) -> Error {
        Error::Invalid { place: self, problem: problem.to_string() }
    }

    pub(crate) fn ambiguous(self, option: &'static str, problem: impl fmt::Display) -> Error {
        Error::Ambiguous { place: self, option, problem: problem.to_string() }
    }
}

/// Joins names with commas for a message. A long list is cut.
pub(crate) fn list(names: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const MOST: usize = 12;
    let mut names: Vec<String> = names.into_iter().take(MOST + 1).map(|name| name.to_string()).collect();
    if names.len() > MOST {
        names[MOST] = "and more".into();
    }
    names.join(", ")
}
