//! The names of identities.

use crosspose_dataset::canonical_name;
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};

/// A name as a user typed it for `option`, trimmed and in its canonical form.
pub(crate) fn checked(option: &str, name: &str) -> Result<String> {
    match name.trim() {
        "" => Err(Error::invalid_option(option, "empty", "a name")),
        name => Ok(canonical_name(name).into_owned()),
    }
}

/// The number that stands for a name in a model's cohort. Its order is a fair draw of identities.
pub(crate) fn key(name: &str) -> u64 {
    xxh3_64(canonical_name(name).as_bytes())
}
