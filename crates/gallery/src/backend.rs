//! Choosing the store for a location, and creating a gallery in it.

use std::path::Path;

use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Problem, StoreResult};
use crate::location::is_database;
use crate::process::Threads;
use crate::schema::Schema;
use crate::state::State;
use crate::store::{Store, Transaction};
use crate::{file, postgres};

/// The store at a location, which may hold no gallery yet.
pub(crate) fn store_at(location: &Path) -> StoreResult<Box<dyn Store>> {
    // Notes which process this is, before it can fork.
    Threads::shared();
    if is_database(location) { postgres::store_at(location) } else { file::store_at(location) }
}

pub(crate) fn check_creatable(store: &dyn Store, schema: &Schema) -> StoreResult<()> {
    check_width(schema)?;
    store.check_creatable(schema)
}

pub(crate) fn check_width(schema: &Schema) -> StoreResult<()> {
    if schema.width == 0 {
        return Err(Problem::Unsupported("a template must have at least one value".into()));
    }
    Ok(())
}

/// Begins a change that creates a gallery with no samples. Returns it with the state that it has so far.
pub(crate) fn begin_creation<'a>(
    store: &'a dyn Store,
    schema: &Schema,
    decision: &[u8],
    shards: &[&Path],
) -> StoreResult<(Box<dyn Transaction + 'a>, State)> {
    check_creatable(store, schema)?;
    let mut transaction = store.create(shards)?;
    transaction.set_model(schema)?;
    transaction.set_decision(decision)?;
    let state = State { decision_checksum: xxh3_64(decision), ..State::empty(schema.fingerprint, schema.checksum()) };
    Ok((transaction, state))
}
