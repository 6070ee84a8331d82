//! Deleting the templates that no sample uses, and vacuuming, each once no reader is in the way.

use tokio_postgres::types::Type;

use super::session::{Database, Session};
use super::transaction::{AT_ADDRESSES, address_parameters, read_address};
use crate::error::{Problem, StoreResult};
use crate::store::Address;

const BATCH: usize = 2048;

const IS_UNUSED: &str = "NOT EXISTS (SELECT FROM samples WHERE (key, digest) = (t.key, t.digest) AND NOT stranger)";

/// The other transactions that are using the gallery.
const OTHER_TRANSACTIONS: &str = "ARRAY(
    SELECT virtualtransaction FROM pg_locks
    WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND relation = 'model'::regclass
        AND mode = 'AccessShareLock' AND pid <> pg_backend_pid())";

/// An erasure that is under way.
pub(super) struct Eraser<'a> {
    database: &'a Database,
    /// The templates that are still to be deleted.
    unused: Vec<Address>,
    /// The transactions that must end before the next step.
    earlier: Vec<String>,
}

impl<'a> Eraser<'a> {
    pub fn new(database: &'a Database) -> StoreResult<Self> {
        let session = database.begin_reading()?;
        session.run(&format!("DECLARE unused CURSOR FOR SELECT key, digest FROM templates t WHERE {IS_UNUSED}"))?;
        let mut unused = Vec::new();
        loop {
            let rows = session.query(&format!("FETCH {BATCH} FROM unused"), &[])?;
            if rows.is_empty() {
                return Ok(Self { database, unused, earlier: other_transactions(&session)? });
            }
            for row in &rows {
                unused.push(read_address(row)?);
            }
        }
    }

    /// Goes as far as other transactions allow, and says whether it has finished.
    pub fn try_finish(&mut self) -> StoreResult<bool> {
        if !self.earlier.is_empty() {
            let present = other_transactions(&self.database.begin_reading()?)?;
            self.earlier.retain(|transaction| present.contains(transaction));
            return Ok(false);
        }
        if !self.unused.is_empty() {
            self.try_delete()?;
            return Ok(false);
        }
        self.vacuum()?;
        Ok(true)
    }

    fn try_delete(&mut self) -> StoreResult<()> {
        let Some(session) = self.database.try_begin_writing()? else { return Ok(()) };
        for batch in self.unused.chunks(BATCH) {
            // Another writer may have enrolled one of them again.
            let (keys, digests): (Vec<i64>, Vec<i64>) = batch.iter().copied().unzip();
            let select = format!("SELECT key, digest FROM unnest($1, $2) AS t (key, digest) WHERE {IS_UNUSED}");
            let rows = session.query(&select, &[(&keys, Type::INT8_ARRAY), (&digests, Type::INT8_ARRAY)])?;
            let [keys, mixed] = address_parameters(rows.iter().map(read_address).collect::<StoreResult<Vec<_>>>()?);
            let delete = format!("DELETE FROM templates WHERE {AT_ADDRESSES}");
            session.execute(&delete, &[(&keys, Type::INT8_ARRAY), (&mixed, Type::INT8_ARRAY)])?;
        }
        session.commit()?;
        drop(session);
        self.unused.clear();
        // A vacuum keeps the rows that these can still see.
        self.earlier = other_transactions(&self.database.begin_reading()?)?;
        Ok(())
    }

    /// Vacuums the tables on this server. The shards are left to their own autovacuum.
    fn vacuum(&self) -> StoreResult<()> {
        let session = self.database.begin_reading()?;
        let templates = (!session.has("shard0")?).then_some("templates");
        session.commit()?;
        let tables = ["samples", "model", "decision"].into_iter().chain(templates);
        let tables: Vec<String> = tables.map(|table| format!("{}.{table}", self.database.schema)).collect();
        // A role that may not vacuum a table gets a warning, and no error.
        match session.run_for_warning(&format!("VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) {}", tables.join(", ")))? {
            None => Ok(()),
            Some(warning) => Err(Problem::Store(format!(
                "the database says: {warning}; it takes the tables' owner, or a role that is granted MAINTAIN"
            ))),
        }
    }
}

fn other_transactions(session: &Session<'_>) -> StoreResult<Vec<String>> {
    session.value(&format!("SELECT {OTHER_TRANSACTIONS}"), &[])
}
