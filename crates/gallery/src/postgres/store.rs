//! Beginning transactions in a database, and creating a gallery there.

use std::path::Path;

use super::erasure::Eraser;
use super::session::Database;
use super::settings::Settings;
use super::tables;
use super::transaction::{DatabaseTransaction, check_storable};
use crate::error::StoreResult;
use crate::schema::Schema;
use crate::store::{Erasure, Store, Transaction};

pub(crate) fn store_at(url: &Path) -> StoreResult<Box<dyn Store>> {
    let settings = Settings::new(url)?;
    let schema = settings.schema()?;
    Ok(Box::new(Database::new(settings, schema)))
}

impl Store for Database {
    fn read(&self) -> StoreResult<Box<dyn Transaction + '_>> {
        Ok(Box::new(DatabaseTransaction::new(self.begin_reading()?)?))
    }

    fn try_write(&self) -> StoreResult<Option<Box<dyn Transaction + '_>>> {
        let Some(session) = self.try_begin_writing()? else { return Ok(None) };
        let transaction = DatabaseTransaction::new(session)?;
        transaction.exclude_format1_writers()?;
        Ok(Some(Box::new(transaction)))
    }

    fn check_creatable(&self, schema: &Schema) -> StoreResult<()> {
        check_storable(schema)
    }

    fn create(&self, shards: &[&Path]) -> StoreResult<Box<dyn Transaction + '_>> {
        Ok(Box::new(DatabaseTransaction::of_new_gallery(tables::create(self, shards)?, shards.len())))
    }

    fn erasure(&self) -> StoreResult<Erasure<'_>> {
        let mut eraser = Eraser::new(self)?;
        Ok(Box::new(move || eraser.try_finish()))
    }
}
