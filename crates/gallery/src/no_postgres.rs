//! Stands in for the PostgreSQL store in a build without it.

use std::path::Path;

use crate::error::{Outcome, Problem};
use crate::store::{Design, Store};

fn unsupported<T>() -> Outcome<T> {
    Err(Problem::Unsupported("this build has no support for PostgreSQL".into()))
}

pub(crate) fn open(_: &Path) -> Outcome<(Box<dyn Store>, Design)> {
    unsupported()
}

pub(crate) fn admit(_: &Design) -> Outcome<()> {
    unsupported()
}

pub(crate) fn create(_: &Path, _: &Design, _: &[&Path]) -> Outcome<()> {
    unsupported()
}
