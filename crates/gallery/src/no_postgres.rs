//! Stands in for the PostgreSQL store in a build without it.

use std::path::Path;

use crate::error::{Problem, StoreResult};
use crate::store::Store;

pub(crate) fn store_at(_: &Path) -> StoreResult<Box<dyn Store>> {
    Err(Problem::Unsupported("this build has no support for PostgreSQL".into()))
}
