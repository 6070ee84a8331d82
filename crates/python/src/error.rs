//! Errors as Python's: `OSError` where the system or a server failed, and otherwise `ValueError`.

use std::io::{self, ErrorKind};

use crosspose::features::NetworkError;
use crosspose::gallery::{Problem, without_passwords};
use crosspose::{Error, dataset, features};
use pyo3::PyErr;
use pyo3::exceptions::PyValueError;

/// Lets `?` take any of crosspose's errors to Python.
pub struct Failure(PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let error = error.into();
        let message = in_python_spelling(&error.to_string());
        Self(match system_kind(&error) {
            Some(kind) => io::Error::new(kind, message).into(),
            None => PyValueError::new_err(message),
        })
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

/// A `ValueError` about what the caller passed.
pub fn invalid(problem: impl ToString) -> Failure {
    Failure(PyValueError::new_err(problem.to_string()))
}

/// A message that is fit to show. Options have the library's names, apart from one that is a Python keyword.
pub fn in_python_spelling(message: &str) -> String {
    without_passwords(message).replace("`with`", "`levers`")
}

fn system_kind(error: &Error) -> Option<ErrorKind> {
    match error {
        Error::At { cause, .. } => system_kind(cause),
        Error::File(dataset::Error::Io { cause, .. }) => Some(cause.kind()),
        Error::Features(features::Error::Read { source, .. }) => Some(source.kind()),
        Error::Features(features::Error::Decode { file: Some(_), .. }) => Some(ErrorKind::Other),
        Error::Features(features::Error::Network(error)) => match error {
            NetworkError::Read { source, .. } | NetworkError::Moved { source, .. } => Some(source.kind()),
            NetworkError::Download { .. } => Some(ErrorKind::Other),
            _ => None,
        },
        Error::Gallery(error) => match error.problem {
            Problem::Missing => Some(ErrorKind::NotFound),
            Problem::Exists => Some(ErrorKind::AlreadyExists),
            Problem::Connection(_) | Problem::Store(_) => Some(ErrorKind::Other),
            _ => None,
        },
        _ => None,
    }
}
