//! Errors as Python's: `OSError` where the system or a server failed, and otherwise `ValueError`.

use std::io::{self, ErrorKind};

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
        let message = without_passwords(&error.to_string());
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

pub fn invalid(problem: impl ToString) -> Error {
    Error::Options(problem.to_string())
}

fn system_kind(error: &Error) -> Option<ErrorKind> {
    match error {
        Error::At { cause, .. } => system_kind(cause),
        Error::File(dataset::Error::Io { cause, .. }) => Some(cause.kind()),
        Error::Features(features::Error::File { file, .. }) => {
            Some(file.metadata().map_or_else(|error| error.kind(), |_| ErrorKind::Other))
        }
        Error::Features(features::Error::Download { .. }) => Some(ErrorKind::Other),
        Error::Gallery(error) => match error.problem {
            Problem::Missing => Some(ErrorKind::NotFound),
            Problem::Exists => Some(ErrorKind::AlreadyExists),
            Problem::Connection(_) | Problem::Store(_) => Some(ErrorKind::Other),
            _ => None,
        },
        _ => None,
    }
}
